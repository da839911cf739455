import os
from pathlib import Path

import pytest

from agentroom.engine.files import decode_text, read_edited, replacing
from agentroom.engine.values.errors import UsageError


def test_a_byte_order_mark_is_dropped_and_a_typed_replacement_character_is_kept():
    assert decode_text("é \ufffd".encode("utf-8-sig"), "a.md") == "é \ufffd"


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("a\nb".encode("utf-16"), 1),
        ("a\nb".encode("utf-16-le"), 1),
        ("a\nb".encode("utf-16-be"), 1),
        (b"a\n\ncaf\xe9", 3),
        (b"\xef\xbb\xbfa\n\xe9", 2),
        (b"a\n\0", 2),
    ],
)
def test_what_is_not_utf_8_is_refused_with_its_line(content, line):
    with pytest.raises(UsageError, match=f"^a.md: line {line} is not UTF-8 text. Save it as UTF-8"):
        decode_text(content, "a.md")


def test_an_edit_that_is_refused_is_kept_in_private(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "edit.md").write_bytes(b"caf\xe9")
    with pytest.raises(UsageError, match="Save it as UTF-8") as refused:
        read_edited(str(tmp_path / "edit.md"))
    kept = Path(str(refused.value).partition(" kept in ")[2])
    assert (kept.read_bytes(), kept.stat().st_mode & 0o777) == (b"caf\xe9", 0o600)


def test_a_file_is_replaced_through_its_link_and_keeps_its_mode(tmp_path):
    (real := tmp_path / "real").touch()
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to(real)
    with replacing(str(link)) as draft:
        draft.write(b"new")
        assert os.stat(draft.name).st_mode & 0o777 == 0o600
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o640,
    )


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "folder" / "file"
    with replacing(str(path)) as draft:
        draft.write(b"old")
    with pytest.raises(TypeError), replacing(str(path)) as draft:
        draft.writelines([b"half", None])
    assert [(each, each.read_text()) for each in path.parent.iterdir()] == [(path, "old")]
    assert [each.stat().st_mode & 0o777 for each in (path.parent, path)] == [0o700, 0o600]
