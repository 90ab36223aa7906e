import gzip
import os
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from exactbayes import limits
from exactbayes.errors import InputError, LimitError
from exactbayes.files import decode, read_source, replacing


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end, pack):
    text = "title: “Café” at ½ €\nask: P(A)\n"
    path = tmp_path / "spec.yaml"
    path.write_bytes(pack(text.replace("\n", line_end).encode(encoding)))
    assert read_source(path).text == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"), max_size=30))
@example("")
@example("Ã©")
@example("a: θ ≤ ½ × −1")
@example("+/v8 looks like the mark of UTF-7")
def test_valid_utf8_is_never_misread(text):
    assert decode(text.encode(), "-").text == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("класс,цвет\nда,красный\nнет,синий\n", "windows-1251"),
        ("a,b\ncafé,1\n", "windows-1252"),
        ("a,b\n" + "£5,é\n" * 100, "windows-1252"),
        ("a,b\n" + "x,y\n" * 100_000 + "да,нет\n", "windows-1251"),
        ("a,b\n£5,20°\n", "windows-1252"),
        ('<?xml version="1.0" encoding="ISO-8859-2"?><a>może</a>', "ISO-8859-2"),
        ("title: może\nencoding: cp1250\n", "cp1250"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_the_encoding_is_found_and_kept(text, encoding):
    source = decode(text.encode(encoding), "-")
    assert (source.text, source.encoding) == (text, encoding)


def test_a_given_encoding_is_for_files_that_are_not_utf8():
    assert {decode("ж".encode(each), "-", "koi8-r").text for each in ("koi8-r", "utf-8", "utf-16")} == {"ж"}
    assert decode("ab".encode("utf-16-le"), "-", "utf-16-le").text == "ab"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0", "binary"),
        ("a: 1".encode("utf-16-le"), "encoding"),
        (b'<?xml version="1.0" encoding="zlib"?>', "not a known encoding"),
        (b'<?xml version="1.0" encoding="UTF-8"?>\xe9 ', "its encoding is not UTF-8"),
        (b"PK\x03\x04\x14\0", "Excel"),
        (gzip.compress(b"a: 1" * 50, mtime=0)[:-9], "cut short"),
        (b"\x1f\x8b not really", "damaged"),
    ],
)
def test_what_is_not_text_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        decode(data, "-")


def test_a_missing_file_gets_a_suggestion(tmp_path):
    (tmp_path / "alarm.yaml").touch()
    with pytest.raises(InputError, match=r"did you mean `alarm\.yaml`"):
        read_source(tmp_path / "alram.yaml")


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="folder"):
        read_source(tmp_path)


def test_the_size_limit_holds_after_gunzip(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    assert len(decode(gzip.compress(b" " * 1000), "-").text) == 1000
    with pytest.raises(LimitError):
        decode(gzip.compress(b" " * 1001), "-")


def test_a_file_is_replaced_only_on_success(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    path.chmod(0o600)

    def interrupted():
        with replacing(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
    with replacing(path) as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777, list(tmp_path.iterdir())) == ("new", 0o600, [path])


def test_an_input_is_not_overwritten_under_another_name(tmp_path):
    spec, link = tmp_path / "spec.yaml", tmp_path / "link.yaml"
    spec.write_text("kept")
    link.symlink_to(spec)
    with pytest.raises(InputError, match="overwrite"), replacing(link, [Path("-"), spec]):
        pass
    assert spec.read_text() == "kept"


def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with replacing(pipe) as file:
        file.write(b"through")
    assert (os.read(reader, 20), pipe.is_fifo()) == (b"through", True)
    os.close(reader)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="folder does not exist"), replacing(tmp_path / "no" / "out.txt"):
        pass
