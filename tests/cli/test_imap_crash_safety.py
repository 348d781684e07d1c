"""No message is lost, modified or duplicated when chaff-imap is killed or disconnected."""

import collections
import random
import threading
import time

import pytest

from dovecot import Dovecot, ImapClient
from imap import ChaffImap
from server import requires_root, requires_servers
from support import make_message
from tcp_proxy import TcpProxy

pytestmark = [requires_servers, requires_root]
FOLDERS = ("INBOX", "Junk", "Trash", "Kept")
FLAGS = ("", r"\Seen", "Label", r"\Seen Label", r"\Deleted")


def move_messages_until_stopped(port, stop_event, move_statuses):
    """Moves ham out of INBOX and back, empties Junk, and races chaff-imap to move new spam."""
    rng = random.Random(2)
    move_rules = [
        ("INBOX", "Kept", "ham"),
        ("Kept", "INBOX", "ham"),
        ("Junk", "Trash", "spam"),
        ("INBOX", "Junk", "spam3"),
    ]
    with ImapClient(port) as user:
        while not stop_event.wait(0.05):
            source, target, sender = rng.choice(move_rules)
            user.select(source)
            if uids := user.uid("SEARCH", "FROM", sender, "UNDELETED")[1][0].split():
                move_statuses.append(user.uid("MOVE", rng.choice(uids), target)[0])


@pytest.mark.parametrize("disabled_extensions", ["", "MOVE"])
def test_mailbox_is_intact_after_100_kills_and_disconnects(
    chaff, world_readable_directory, disabled_extensions
):
    rng = random.Random(1)
    server = Dovecot(world_readable_directory, disabled_extensions=disabled_extensions)
    expected, stop_event, move_statuses = {}, threading.Event(), []
    for folder, label in (("INBOX", "ham"), ("Junk", "spam"), ("Kept", "ham")):
        mail = [make_message(label, len(expected) + n) for n in range(100)]
        server.populate_folder(folder, mail)
        expected.update(dict.fromkeys(mail, {r"\Seen"}))
    with server, ImapClient(server.port) as user, TcpProxy(server.port) as proxy:
        imap = ChaffImap(chaff.with_release_build(), proxy.port)
        imap.run_once()
        mover_thread = threading.Thread(
            target=move_messages_until_stopped, args=(server.port, stop_event, move_statuses)
        )
        mover_thread.start()
        try:
            for number in range(100):
                for label, flags in (("spam", "Label"), ("ham", rng.choice(FLAGS))):
                    mail = make_message(label, 5000 + number, 200)
                    user.deliver_message(mail, flags=f"({flags})", age_seconds=-5)
                    expected[mail] = {*flags.split()}
                interrupt_at_random(imap, proxy, rng)
        finally:
            stop_event.set()
            mover_thread.join()
        proxy.on_chunk = lambda chunk: None
        imap.run_once()
        actual = [(folder, *entry) for folder in FOLDERS for entry in user.fetch_messages(folder)]
    new_spam = {make_message("spam", 5000 + number, 200) for number in range(100)}
    copy_counts = collections.Counter(mail for _, mail, _, _ in actual)
    assert copy_counts.keys() == expected.keys()
    for mail, copy_count in copy_counts.items():
        # The server copies a message twice if both clients MOVE it at the same moment.
        is_raced = mail in new_spam and mail.startswith(b"From: spam3@")
        assert copy_count <= (2 if disabled_extensions or is_raced else 1)
    assert {mail for _, mail, _, flags in actual if flags == expected[mail]} == expected.keys()
    # Without MOVE, the user can move the original while it is flagged \Deleted.
    flag_changes = [
        flags ^ expected[mail] for _, mail, _, flags in actual if flags != expected[mail]
    ]
    assert flag_changes == [{r"\Deleted"}] * (len(flag_changes) if disabled_extensions else 0)
    moved_spam = {mail for folder, mail, _, _ in actual if folder != "INBOX" and mail in new_spam}
    assert len(moved_spam) > 80 and move_statuses.count("OK") > 10


def interrupt_at_random(imap, proxy, rng):
    """Starts chaff-imap and kills or disconnects it, during a move with probability 0.5."""
    targets_move, is_kill = rng.random() < 0.5, rng.random() < 0.5
    remaining_chunks = [rng.randrange(1, 9 if targets_move else 60)]
    has_begun, interrupted = [not targets_move], threading.Event()
    delay_seconds = rng.random() / 300

    def count_chunk(chunk):
        has_begun[0] = has_begun[0] or b" SELECT " in chunk
        remaining_chunks[0] -= has_begun[0]
        if remaining_chunks[0] == 0:
            threading.Timer(delay_seconds * (delay_seconds > 0.002), inject_failure).start()

    def inject_failure():
        process.kill() if is_kill else proxy.close_connections()
        interrupted.set()

    with imap.start_process() as process:
        proxy.on_chunk = count_chunk
        if not interrupted.wait(0.5):
            inject_failure()
        time.sleep(0.02)
        process.kill()
