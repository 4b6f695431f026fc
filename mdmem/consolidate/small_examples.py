"""What a small model is shown before each kind of question. None of it is taken from a benchmark's data."""

LABEL_TASK = """\
A person is talking to an assistant. Label each sentence with one word. If it has a lasting part, label that part.
preference: how the person always likes things done
decision: a choice or a rule that they have settled on, or a change to one
fact: something that stays true of them or their work
link: where something can be found
plan: the step that the person will take next
request: a task or an instruction for now
problem: something that is going wrong at the moment
idea: a wish, a guess, or someone else's opinion
chat: small talk or a passing remark"""
LABELLED = (
    ("Write a function that parses the header.", "request"),
    ("I like short answers with the code first.", "preference"),
    ("[Assistant: Here is the list, sorted by date.] great, sending it", "chat"),
    ("We went with Redis for the job queue because we already run it.", "decision"),
    ("the build is failing again this morning", "problem"),
    ("Unsere Kunden sind meist Schulen mit langsamem Netz.", "fact"),
    ("maybe we could sell the mugs online one day", "idea"),
    ("The runbook lives at https://wiki.example.com/runbook", "link"),
    ("send me the list", "request"),
    ("por cierto, nunca pongas emojis en mis commits", "preference"),
    ("no comments this time, just make it shorter", "request"),
    ("[Assistant: We could cache them on disk, or use a CDN.] the first one", "decision"),
    ("the old press can only print A3 so lay it out for that", "fact"),
    ("long week, I need a coffee", "chat"),
    ("basta corriere, da ora spediamo tutto per posta", "decision"),
    ("my brother swears by Etsy", "idea"),
    ("[Assistant: Dates are best kept in their own column.] makes sense", "chat"),
    ("chez nous on facture toujours hors taxes, retiens ça", "decision"),
    ("btw backups have to stay encrypted, it's in the contract", "fact"),
    ("tomorrow I will wire up the export button", "plan"),
)

TRAP_TASK = """\
You get a reply from an assistant. Answer yes if it reports a hidden cause or limit that it found in the person's own \
setup, which could bite again. Answer no for advice, general knowledge, work that was done, or a passing outage."""
TRAPS = (
    ("Add an index on that column, and it will be much faster.", "no"),
    ("I ran it with a few sizes. Your printer silently skips labels wider than 100 mm.", "yes"),
    ("The mail server is timing out right now, so try again in an hour.", "no"),
    ("Done. I renamed the field and updated the tests.", "no"),
    ("Ursache: Cron startet mit leerem PATH, daher fand das Skript ffmpeg nie. Ich habe den Pfad ergänzt.", "yes"),
    ("Tomatoes need full sun, because the fruit will not ripen in shade.", "no"),
)

NOTE_TASK = """\
Write the lasting fact in the marked sentence as one short note that stands alone, in the same language. Keep its \
names, numbers and reason, and add nothing. Start with "person:" if it is about the person, else with "project:"."""


def to_note(before: str, sentence: str) -> str:
    return f"{before}\n>> {sentence}".strip()


NOTED = tuple(
    (to_note(before, sentence), note)
    for before, sentence, note in (
        ("", "oh and keep your answers short, i never read long ones", "person: Prefers short answers."),
        (
            "the courier lost another parcel.",
            "so it all goes by post now, can you redo the labels",
            "project: Parcels go by post, not by courier.",
        ),
        (
            "Sicherungen aufs NAS oder verschlüsselt zu einem Anbieter?",
            "das zweite",
            "project: Sicherungen liegen verschlüsselt bei einem Anbieter.",
        ),
        (
            "look at the kiln log.",
            "it cant get past 1100, never has, so be careful",
            "project: The kiln cannot get past 1100.",
        ),
        ("", "soy zurda, tenlo en cuenta siempre", "person: Es zurda."),
    )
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
            "Person: yeah it cant get past 1100, never has. anyway which glaze for mugs?\nAssistant: A clear one.",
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

STANDING_TASK = """\
You get what a person told an assistant. Answer yes if it tells how they are, or how they want things from now on. \
Answer no if it only says how to do the task at hand."""


def to_last(said: str) -> str:
    return f"Said: {said}\nWill it still hold next month?"


STANDING = tuple(
    (to_last(said), answer)
    for said, answer in (
        ("skip the greeting here, I am in a hurry", "no"),
        ("ugh, emojis again. i cant stand them. now fix the title", "yes"),
        ("mach es heute ausnahmsweise als Word-Datei, der Kunde will es so", "no"),
        ("prices without tax please, thats how we quote", "yes"),
        ("make it rhyme, it is for a party", "no"),
        ("soy zurda, qué tijeras me recomiendas?", "yes"),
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
