"""What a small model is shown before each kind of question. None of it is taken from a benchmark's data."""

import json

NOTES_TASK = """\
You keep a person's long-term memory. From the conversation, write down only what will still be true and useful in a \
month: what the person always prefers, has decided, or says of themselves or their work, and traps that the assistant \
found. Each note is one sentence that stands alone, in the person's language. Leave out requests, questions, ideas, \
moods, today's problems and the assistant's advice. "next" is what the person says they will do next, if anything."""


def _answer(*notes: tuple[int, str, str, str], step: str = "") -> str:
    listed = [dict(zip(("turn", "note", "type", "about"), note, strict=True)) for note in notes]
    return json.dumps({"notes": listed, "next": step}, ensure_ascii=False)


NOTES = (
    (
        "1 Person: the import script keeps crashing today, have a look. "
        "oh and keep your answers short, i never read long ones\n"
        "2 Assistant: It fails on an empty row. You could also try pandas.\n"
        "3 Person: thanks. the files come from the warehouse every monday, always as csv. tomorrow ill add tests",
        _answer(
            (1, "Prefers short answers.", "preference", "person"),
            (3, "The warehouse sends its files every Monday, as CSV.", "project", "project"),
            step="Add tests to the import script",
        ),
    ),
    (
        "1 Person: what if we sold the mugs online? no plans, just wondering. make this reply a poem for once\n"
        "2 Assistant: A shop could double your reach, though shipping pottery is costly.\n"
        "3 Person: ha, nice. my brother swears by etsy. anyway im off to lunch",
        _answer(),
    ),
    (
        "1 Person: wie sollen wir die Sicherungen ablegen?\n"
        "2 Assistant: Entweder auf dem NAS oder verschlüsselt bei einem Anbieter.\n"
        "3 Person: das zweite. 30 Tage behalten. nein warte, 60",
        _answer(
            (
                3,
                "Sicherungen liegen verschlüsselt bei einem Anbieter und werden 60 Tage behalten.",
                "decision",
                "project",
            )
        ),
    ),
    (
        "1 Person: why do the labels come out blank? we gave up on the courier btw, too slow, it all goes by post now\n"
        "2 Assistant: I tested it: the printer silently skips any label wider than 100 mm.\n"
        "3 Person: great, fix them. the templates live in the Shipping folder on the drive",
        _answer(
            (1, "Parcels go by post, because the courier was too slow.", "decision", "project"),
            (2, "The printer silently skips any label wider than 100 mm.", "lesson", "project"),
            (3, "The label templates are in the Shipping folder on the drive.", "reference", "project"),
        ),
    ),
)

JUDGE_TASK = """\
You check notes for a person's long-term memory. Read the conversation, then the note.
Answer yes if the note is what the person said or agreed to, or what the assistant found out. It may use other words.
Answer no if the note is only a question, a wish or someone else's view, was turned down or taken back, holds only \
this once, says the opposite, mixes things up, or adds details that nobody gave."""


def to_judge(dialogue: str, note: str) -> str:
    return f"{dialogue}\n\nNote: {note}\nIs the note right, and meant to last?"


JUDGED = tuple(
    (to_judge(dialogue, note), answer)
    for dialogue, note, answer in (
        (
            "Person: the thumbnails load slowly\nAssistant: We could cache them on disk, or use a CDN.\n"
            "Person: the first one",
            "Thumbnails are cached on disk.",
            "yes",
        ),
        ("Person: skip the greeting in this one, I am in a hurry", "The user wants emails without a greeting.", "no"),
        ("Person: Le client paie à 45 jours. Ah non, pardon, à 60.", "Le client paie à 45 jours.", "no"),
        (
            "Person: look at the kiln log\nAssistant: It stalls near the top.\n"
            "Person: yeah it cant get past 1100, never has",
            "The kiln cannot get hotter than 1100 degrees.",
            "yes",
        ),
        (
            "Person: our neighbours at the market only take cards. would that work for us?",
            "The stall only takes cards.",
            "no",
        ),
        (
            "Person: Berichte bitte immer als PDF, Word kann ich nicht öffnen",
            "Der Nutzer möchte Berichte immer als PDF.",
            "yes",
        ),
        (
            "Person: we got a second printer",
            "The office has a second printer, a colour laser on the third floor.",
            "no",
        ),
        (
            "Person: retries are at three now, and the timeout is ten seconds",
            "Requests are retried 3 times and time out after 10 seconds.",
            "yes",
        ),
        (
            "Person: make it rhyme today, it is for a party\nAssistant: Here you are.",
            "The user prefers rhyming text.",
            "no",
        ),
        ("Person: i cant stand bullet points\nAssistant: Understood.", "The user likes bullet points.", "no"),
    )
)

OUTDATED_TASK = """\
You get an old note and a newer statement. Answer yes if the old note is no longer true, because the same thing has \
changed or ended. Answer no if both can be true, or they are about different things."""


def to_compare(old: str, new: str) -> str:
    return f"Old: {old}\nNew: {new}\nIs the old note outdated?"


OUTDATED = tuple(
    (to_compare(old, new), answer)
    for old, new, answer in (
        ("The shop opens at nine.", "The shop opens at half past ten.", "yes"),
        ("The north gate is locked at night.", "The south gate stays open at night.", "no"),
        ("Parcels go out by courier.", "Everything is sent by post.", "yes"),
        ("Invoices are sent as PDF.", "Invoices are due within 30 days.", "no"),
        ("The user rents a studio in town.", "handed back the keys to the studio last week", "yes"),
        ("The admin site runs on port 8000.", "The public site runs on port 9000.", "no"),
        ("Der Nutzer trinkt morgens Kaffee.", "Der Nutzer trinkt nur noch Tee.", "yes"),
        ("Logs are kept for a week.", "The team meets on Thursdays.", "no"),
    )
)

CUES_TASK = (
    "Name five future tasks in which the note matters. Use two or three words each, and words that the note lacks."
)
CUES = (
    ("Money is stored in cents.", "add price field; discount calculation; refund amount; invoice totals; tax rounding"),
    ("The user cannot eat gluten.", "dinner recipe; pick a restaurant; shopping list; bake a cake; travel snacks"),
    (
        "Deploys sind freitags verboten.",
        "Release planen; Hotfix ausrollen; Version veröffentlichen; Wochenplan; Go-live",
    ),
)

DONE_TASK = (
    "You get an open task and what a person said later. Answer yes if they finished or dropped the task, else no."
)


def to_close(task: str, said: str) -> str:
    return f"Task: {task}\nSaid: {said}\nIs the task closed?"


DONE = tuple(
    (to_close(task, said), answer)
    for task, said, answer in (
        ("Order more clay", "the clay arrived this morning", "yes"),
        ("Fix the login page", "the login page is still broken, any ideas?", "no"),
        ("Translate the brochure", "forget the brochure, we are not printing it", "yes"),
        ("Add tests for refunds", "how do refunds work in Spain?", "no"),
    )
)
