"""What goes with a message that nobody looked up: notes, outcomes, the start-up block, or nothing."""

from tests.helpers import converse, write

COMPLAINT = "The nightly export to the warehouse times out on large merchants."
FILLER = [f"Try number {number} did not help, so we look at something else entirely." * 3 for number in range(8)]


def hook(memory, message):
    return memory.hook("prompt", "", prompt=message)


def test_a_cue_brings_its_note_and_is_not_sent(memory):
    memory.remember("Money is kept in integer cents.", cues=["add a discount field"])
    memory.remember("The office dog is Biscuit.")
    sent = hook(memory, "add a discount field to orders")
    assert "integer cents" in sent and "discount" not in sent and "Biscuit" not in sent


def test_a_word_in_common_with_the_documents_is_no_reason_to_speak(memory, project):
    pages = (f"Step {number}: run the tests, then rename the file and fix the build.\n\n" for number in range(30))
    write(project / "docs/guide.md", "".join(pages) + "The gazebo cache expires hourly.\n")
    for message in ("run the tests", "rename this variable", "ok, fix it and carry on", "can you rename it?"):
        assert hook(memory, message) == ""
    assert "hourly" in hook(memory, "when does the gazebo cache expire?")


def test_a_complaint_is_given_with_how_it_was_settled(memory, store):
    converse(store, COMPLAINT, *FILLER[:7], "Settled: stream in chunks of 500 rows, through a cursor.", "Done.")
    assert "chunks of 500" in hook(memory, "Warehouse export times out again for large merchants, please fix")


def test_a_later_amendment_is_marked_as_the_winner(memory, store):
    converse(store, COMPLAINT, "Shall I stream it?", "Yes: stream in chunks of 500 rows, through a keyset cursor.")
    later = "Those chunks of 500 rows that we stream through the keyset cursor: make them 2000."
    converse(store, later, "Done.", session="2026-08-01-0900-aaaa", time="2026-08-01T09:00:00+00:00")
    sent = hook(memory, "Warehouse export times out again for large merchants, please fix")
    assert "make them 2000" in sent and "2026-08-01-0900-aaaa.md:9; later;" in sent


def test_a_rule_that_was_amended_twice_is_given_as_it_last_stood(memory, store):
    converse(store, COMPLAINT, "Shall I stream it?", "Yes: stream in chunks of 500 rows, through a keyset cursor.")
    converse(store, "Stream chunks of 2000 rows through the keyset cursor, not 500.", session="2026-08-01-0900-aaaa")
    converse(store, "The keyset cursor: stream chunks of 9000 rows, not 2000.", session="2026-09-01-0900-aaaa")
    for number in range(20):
        converse(store, f"Chatter {number}.", "Indeed.", session=f"2026-06-{number + 1:02}-0900-aaaa")
    assert "9000" in hook(memory, "Warehouse export times out again for large merchants, please fix")


def test_a_short_amendment_beats_a_wordy_conversation_that_shares_more_by_chance(memory, store):
    ruling = "Yes: stream through a keyset cursor of 500 rows, nightly, unless finance objects or auditors complain."
    converse(store, COMPLAINT, "Shall I stream it?", ruling)
    for day in range(1, 21):
        converse(store, f"Chatter {day}.", "Indeed.", session=f"2026-06-{day:02}-0900-aaaa")
    wordy = " ".join(f"widget{number}" for number in range(45))
    chatter = f"Finance objects to lunch, unless auditors complain nightly. {wordy}"
    converse(store, chatter, session="2026-08-01-0900-aaaa", time="2026-08-01T09:00:00+00:00")
    converse(store, "Make the keyset cursor 2000.", session="2026-09-01-0900-aaaa", time="2026-09-01T09:00:00+00:00")
    sent = hook(memory, "Warehouse export times out again for large merchants, please fix")
    assert "2026-09-01-0900-aaaa.md:9; later;" in sent and "lunch" not in sent


def test_one_everyday_word_makes_no_amendment(memory, store):
    converse(store, COMPLAINT, "Shall I stream it?", "Always stream.")
    converse(store, "Always use Postmark.", session="2026-08-01-0900-aaaa", time="2026-08-01T09:00:00+00:00")
    sent = hook(memory, "Warehouse export times out again for large merchants, please fix")
    assert "Always stream" in sent and "Postmark" not in sent


def test_a_long_message_gets_a_day_that_it_asks_of_and_not_one_that_it_only_names(memory, store):
    converse(store, "Cache the wheels.", "Cached.", session="2026-06-01-0900-aaaa", time="2026-06-01T09:00:00+00:00")
    for day in range(10, 17):
        converse(
            store, "Write a summary.", "Fine.", session=f"2026-03-{day}-0900-aaaa", time=f"2026-03-{day}T09:00:00Z"
        )
    more = "The client wants a summary that lists reasons, risks, owners, costs, deadlines, doubts and open points."
    assert "Cache the wheels" in hook(memory, f"What did we settle on 1 June 2026? {more}")
    assert "Cache the wheels" not in hook(memory, f"Invoices broke on 1 June 2026. {more} Can you draft it?")


def old_notes(store, count):
    for number in range(count):
        header = f"id: mem_{number:04}aaaaaa\ntype: project\ncreated: 2026-01-{1 + number:02}"
        write(
            store / f"memory/{number}.md", f"---\n{header}\n---\nCrate{number} stands in aisle {number} by the door.\n"
        )


def test_start_up_picks_by_use_and_kind_as_well_as_age(memory, store):
    old_notes(store, 28)
    write(store / "memory/rule.md", "---\ntype: decision\ncreated: 2026-01-15\n---\nNever stack crates.\n")
    memory.config("startup_budget", "200")
    before = memory.context().text
    assert "Crate27 " in before and "Never stack" in before and "Crate0 " not in before and "Crate16 " not in before
    for _ in range(3):
        memory.recall("crate0")
    assert "Crate0 " in memory.context().text


def test_a_note_that_was_loaded_at_start_up_has_been_used(memory):
    memory.remember("Standup is at nine.")
    assert memory.ledger().never_used_count == 1
    memory.hook("start", "a")
    assert memory.ledger().never_used_count == 0


def test_asking_when_it_happened_gives_the_date_that_start_up_leaves_out(memory, store):
    write(store / "memory/db.md", "---\ncreated: 2026-03-04\n---\nWe moved to Postgres.\n")
    assert "2026-03-04" in memory.context("when did we move to Postgres?").text
