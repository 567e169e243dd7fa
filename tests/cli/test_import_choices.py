import pytest
from click.testing import CliRunner

from ctxreplay.cli import main
from ctxreplay.store import Store
from tests.support.writers.transcripts import talk, zipped

CHAT = "Customer: Is it late?\nAgent: It is."


def import_(*arguments):
    return CliRunner().invoke(main, ["import", *map(str, arguments)], catch_exceptions=False)


def test_the_options_settle_a_table_and_supply_what_it_lacks(tmp_path):
    table, prompt, tools = (tmp_path / name for name in ("chat.csv", "prompt.txt", "tools.json"))
    table.write_text("Nr;Wer;Was;Wann\n7;Sam;Hi;02/03/2026\n7;Dana;Help;03/03/2026")
    prompt.write_text("Be brief.\n", encoding="utf-16")
    tools.write_text('[{"name":"track"}]')
    columns = ("conversation=Nr", "speaker=Wer", "text=Was", "time=Wann")
    done = import_(
        *(table, *(f"--column={pair}" for pair in columns), "--customer", "Dana"),
        *("--dates", "day-first", "--model", "gpt-4o", "--window", 900),
        *("--system-file", prompt, "--tools", tools),
    )
    assert done.output == "chat.csv (support-csv): 1 session added: 7\n"
    session = Store().load("7")
    assert talk(session) == [
        *("system: Be brief.", 'tool_definition: {"name":"track"}', "assistant: Hi", "user: Help")
    ]
    assert (session.model, session.window, session.started.month) == ("gpt-4o", 900, 3)


@pytest.mark.parametrize(("beside", "status"), [(bytes(99), 0), (b'{"messages": [', 2)])
def test_an_archive_fails_for_a_damaged_log_but_not_for_an_image(tmp_path, beside, status):
    (tmp_path / "all.zip").write_bytes(zipped({"a": beside, "b": CHAT}))
    done = import_(tmp_path / "all.zip")
    assert (done.exit_code, len(Store().listings())) == (status, 1)
    assert done.stderr.startswith("Skipped all.zip/a: ")
