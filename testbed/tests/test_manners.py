"""Colour, narrow terminals, closed pipes and full disks."""

import contextlib
import os
import pty
import re
import subprocess
import termios

from inside import YES, inside

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def on_terminal(account, *words, columns=200, **env):
    ours, its = pty.openpty()
    termios.tcsetwinsize(ours, (40, columns))
    env = {"TERM": "xterm", "NO_COLOR": None, "COLUMNS": None, **env}
    process = account.start(*words, stdout=its, stderr=its, env=env)
    os.close(its)
    screen = b""
    with contextlib.suppress(OSError):  # Linux's way to say that the other end has closed
        while chunk := os.read(ours, 65536):
            screen += chunk
    process.wait()
    os.close(ours)
    return screen.decode().replace("\r\n", "\n")


@inside("one-node", read_only=True)
def test_only_a_terminal_gets_colour_and_no_color_turns_it_off(account):
    verify = ["verify", *account.target]
    assert re.findall(r"\x1b\[1m(.*?)\x1b\[0m", on_terminal(account, *verify)) == ["Not clean"]
    assert "\x1b" not in "".join(account.decom(*verify, exit=3, env={"TERM": "xterm"}))
    assert "\x1b" not in on_terminal(account, *verify, NO_COLOR="1")
    assert "\x1b" not in on_terminal(account, *verify, "--output", "json")
    # Libraries have rules of their own for these variables.
    unset = dict.fromkeys(("CI", "CLICOLOR", "CLICOLOR_FORCE"))
    for env in (unset, *({**unset, name: "1"} for name in unset)):
        for words, status in ((["plan", "--cluster", "*"], 2), (["--help"], 0), (["--no-such-flag"], 2)):
            assert COLOUR.search(on_terminal(account, *words, NO_COLOR="", **env)), (words, env)
            assert "\x1b" not in on_terminal(account, *words, NO_COLOR="1", **env), (words, env)
            assert "\x1b" not in on_terminal(account, *words, TERM="dumb", **env), (words, env)
            assert "\x1b" not in "".join(account.decom(*words, exit=status, env=env)), (words, env)


@inside("protected", read_only=True)
def test_a_narrow_terminal_loses_no_word_and_breaks_no_command(account):
    def words(text):
        return text.replace("│", "").split()

    for command, status in (("plan", 0), ("why", 3)):
        piped = account.decom(command, *account.target, exit=status, env={"COLUMNS": "40"})[0]
        commands = re.findall(r"^[ │]+((?:decom|aws) .*)", piped, re.MULTILINE)
        assert max(map(len, piped.splitlines())) > 80 and (commands or command == "plan")
        for columns in (60, 1):
            screen = on_terminal(account, command, *account.target, columns=columns, NO_COLOR="1")
            assert words(screen) == words(piped) and all(line in screen for line in commands)
            too_long = [line.strip(" │├└─") for line in screen.splitlines() if len(line) > columns]
            assert all(" " not in line or line in commands for line in too_long), screen


@inside("one-node", clean=True)
def test_progress_fits_a_narrow_terminal(account):
    screen = on_terminal(account, "destroy", *account.target, *YES, columns=40, NO_COLOR="1")
    # A frame's lines are padded to the terminal's width, which then breaks them.
    frames = [frame for frame in re.split(r"[\r\n]", ESCAPE.sub("\n", screen)) if re.search(r"of \d+ gone", frame)]
    rows = {frame[at : at + 40].rstrip() for frame in frames for at in range(0, len(frame), 40)} - {""}
    assert all(re.match(r". \d+s \[.*\] \d+ of \d+ gone$|  (gone:|waiting|watching) ", row) for row in rows), rows
    assert any(row.endswith("…") for row in rows)
    assert "Clean:" in screen and not COLOUR.search(screen)


@inside("one-node", clean=True)
def test_a_closed_pipe_stops_nothing_and_changes_no_status(account):
    def run(*words, both=False):
        reader, writer = os.pipe()
        os.close(reader)
        process = account.start(*words, stdout=writer, stderr=writer if both else subprocess.PIPE)
        os.close(writer)
        err = process.communicate()[1] or ""
        assert not re.search("panic|[Bb]roken pipe|warning", err), err
        return process.returncode

    for words in (["--help"], ["schema", "report"], ["policy", "aws"]):
        assert run(*words) == 0
    for form in ("text", "json", "dot", "mermaid"):
        assert run("verify", *account.target, "--output", form) == 3
    assert run("plan", "--cluster", "*", both=True) == run("--no-such-flag", both=True) == 2
    page = account.dir / "report.html"
    assert run("destroy", *account.target, *YES, "-vv", "--report", page, both=True) == 0
    assert "<h1>Clean" in page.read_text()


@inside("one-node", clean=True)
def test_a_result_that_cannot_be_written_does_not_exit_0(account):
    def run(*words, out="/dev/full"):
        with open(out, "w") as file:
            process = account.start(*words, stdout=file)
        err = process.communicate()[1]
        assert err.count("No space left") == 1, err
        return process.returncode

    plan = ["plan", *account.target]
    for words in (["--help"], ["kinds"], ["policy", "aws"], [*plan, "--output", "json"], [*plan, "--output", "dot"]):
        assert run(*words) == 1, words
    for flag in ("--out", "--report"):
        assert run(*plan, flag, "/dev/full", out=os.devnull) == 1, flag
    assert run("verify", *account.target) == 3
    assert run("destroy", *account.target, *YES) == 1
