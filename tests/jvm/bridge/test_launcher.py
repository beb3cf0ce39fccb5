"""`ndbridge-java`, with `java` itself as the oracle."""

import re
import signal
import zipfile

import pytest
from ndbridge.jvm._launcher import parse

from ndbridge.infer import Classifier
from support import ROOT
from support.jdks import JAR
from support.tiny_resnets import Transformers


def both(processes, jdk, *arguments, **variables):
    return [
        processes.start(jdk.home / "bin/java", *arguments, **variables),
        processes.launch(*arguments, jdk=jdk, **variables),
    ]


def test_options_arguments_and_threads(processes, jdk, tmp_path):
    (tmp_path / "more.txt").write_text('# a comment\n"-Dcolour=dark red"\n-Xmx64m\n')
    options = ["@more.txt", "--add-opens", "java.base/java.lang=ALL-UNNAMED", "-Xcheck:jni"]
    arguments = ["Launched", "", "a b", "--help", "-cp", "@x", "größe😀"]
    started = both(processes, jdk, *options, "-cp", processes.classes, *arguments, LC_ALL="C.UTF-8")
    expected, actual = map(processes.finish, started)
    assert "dark red on main\nafter main, heap below 100 MB: true\nhook\n" in expected[1]
    assert actual == expected


def test_a_jar_and_its_exit_status(processes, jdk, tmp_path):
    (tmp_path / "lib").symlink_to(processes.classes)
    with zipfile.ZipFile(tmp_path / "app.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Main-Class: Launched\r\nClass-Path: lib/\r\n")
    expected, actual = map(processes.finish, both(processes, jdk, "-jar", "app.jar", "exit"))
    assert actual == expected == (7, "[exit] null on main\nhook\n", "")


def test_an_uncaught_exception(processes, jdk):
    started = both(processes, jdk, "Launched", "throw", CLASSPATH=processes.classes)
    expected, actual = map(processes.finish, started)
    assert actual[:2] == expected[:2] == (1, "[throw] null on main\nhook\n")
    assert actual[2].startswith(expected[2])


def test_an_instance_main_runs_where_java_allows_it(processes, jdk):
    started = both(processes, jdk, "-cp", processes.classes, "InstanceMain")
    expected, actual = map(processes.finish, started)
    assert actual[:2] == expected[:2]
    assert jdk.version >= 25 or "has no method public static void main" in actual[2]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_run_the_hooks(processes, jdk, number):
    process = processes.launch("-cp", processes.classes, "Launched", "wait", jdk=jdk)
    assert [process.stdout.readline() for _ in range(2)][1] == "ready\n"
    process.send_signal(number)
    assert processes.finish(process) == (128 + number, "hook\n", "")


def test_the_example_loads_a_model_that_only_python_reads(processes, oldest, jdk, tmp_path):
    oldest.compile([ROOT / "examples/bridge/ClassifyAny.java"], tmp_path)
    (tmp_path / "tiny").mkdir()
    model, image = Transformers().write(tmp_path / "tiny"), ROOT / "examples/cat.png"
    process = processes.launch("-Xcheck:jni", "ClassifyAny", model, image, jdk=jdk)
    status, output, errors = processes.finish(process)
    assert (status, errors) == (0, "")
    rows = [re.fullmatch(r"(\S+) +(.*)", line).groups() for line in output.splitlines()]
    expected = Classifier(model, dtype="float64").classify_image(image, 5)
    assert [(label, float(share)) for share, label in rows] == [each[:2] for each in expected]


def test_print_jar_needs_no_jvm(processes):
    process = processes.launch("--print-jar", JAVA_HOME="absent")
    assert processes.finish(process) == (0, f"{JAR}\n", "")


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["Absent"], "error: cannot load the main class 'Absent'"),
        (["-jar", "absent.jar"], "error: cannot read the jar 'absent.jar'"),
        (["-Xnonsense", "Main"], "Unrecognized option: -Xnonsense"),
    ],
)
def test_failures_to_start(processes, arguments, text):
    status, _, errors = processes.finish(processes.launch(*arguments))
    assert status == 1
    assert text in errors
    assert "Traceback" not in errors


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ([], "no main class"),
        (["-Xmx1g", "-cp"], "-cp needs a value"),
        (["Main.java"], "compiled main class"),
        (["-m", "app/app.Main"], "compiled main class"),
        (["@loop"], "named twice"),
    ],
)
def test_bad_command_lines(words, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loop").write_text("@loop")
    with pytest.raises(ValueError, match=text):
        parse(words)


def test_options_from_the_environment_come_first(monkeypatch):
    monkeypatch.setenv("JDK_JAVA_OPTIONS", "-Xmx1g '-Da=b c' --class-path=first")
    command = parse(["-Xmx2g", "-p", "modules", "-classpath", "second", "Main", "-Xmx3g"])
    assert command.options == ["-Xmx1g", "-Da=b c", "-Xmx2g", "--module-path=modules"]
    assert (command.classpath, command.arguments) == ("second", ["-Xmx3g"])
