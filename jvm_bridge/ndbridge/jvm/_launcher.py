"""The `ndbridge-java` command: `java`, with Python's importers in the process."""

import os
import shlex
import signal
import sys
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ndbridge.jvm._installation import jar_path
from ndbridge.jvm._java import JavaObject, java_class, java_text, jpype
from ndbridge.jvm._start import join, start_jvm

import ndbridge as nd

USAGE = """\
Usage: ndbridge-java [JVM OPTIONS] [-cp PATH] MAIN_CLASS [ARGUMENTS...]
       ndbridge-java [JVM OPTIONS] -jar FILE [ARGUMENTS...]
       ndbridge-java --print-jar

Runs a Java program as `java` does, with ndbridge's jar on its class path.
Java's load methods then take every model that Python's classes do.

  --print-jar   Show where ndbridge's jar is, for javac's class path.
  --version     Show the versions of ndbridge and the JVM.
  --help        Show this message."""

_CLASS_PATH = {"-cp", "-classpath", "--class-path"}
# `java` takes their values as separate words; the JVM itself only after an equals sign.
_WITH_VALUE = {
    *("--add-exports", "--add-modules", "--add-opens", "--add-reads", "--enable-native-access"),
    *("--limit-modules", "--module-path", "--patch-module", "--upgrade-module-path"),
}
_ACTIONS = {"--print-jar", "--version", "-version", "--help", "-help", "-h"}


@dataclass
class Command:
    options: list[str] = field(default_factory=list)
    classpath: str = "."
    action: str | None = None
    main_class: str | None = None
    jar: str | None = None
    arguments: list[str] = field(default_factory=list)


def _words_of(text: str, source: str, *, comments: bool = False) -> list[str]:
    try:
        return shlex.split(text, comments=comments)
    except ValueError as error:
        raise ValueError(f"cannot read {source}: {str(error).lower()}") from None


def parse(words: list[str]) -> Command:
    """By `java`'s rules: whatever follows the main class or the jar is the program's."""
    command = Command(classpath=os.environ.get("CLASSPATH", "."))
    left = deque([*_words_of(os.environ.get("JDK_JAVA_OPTIONS", ""), "JDK_JAVA_OPTIONS"), *words])
    files_read: set[str] = set()

    def next_word() -> str | None:
        while left and left[0].startswith("@"):
            if (name := left.popleft()[1:]) in files_read:
                raise ValueError(f"the argument file {name!r} is named twice")
            files_read.add(name)
            text = Path(name).read_text(encoding="utf-8-sig")
            left.extendleft(reversed(_words_of(text, repr(name), comments=True)))
        return left.popleft() if left else None

    def value_of(option: str) -> str:
        if (value := next_word()) is None:
            raise ValueError(f"{option} needs a value")
        return value

    while (word := next_word()) is not None:
        name, equals, value = word.partition("=")
        if word in _ACTIONS:
            command.action = word
        elif word == "-jar":
            command.jar = command.classpath = value_of(word)
        elif name in ("-m", "--module") or (word.endswith(".java") and word[0] != "-"):
            raise ValueError(f"{word!r} cannot be run: give a compiled main class, or -jar")
        elif not word.startswith("-"):
            command.main_class = word
        elif name in _CLASS_PATH or name == "-Djava.class.path":
            command.classpath = value if equals else value_of(word)
        elif word in _WITH_VALUE or word == "-p":
            command.options.append(f"{'--module-path' if word == '-p' else word}={value_of(word)}")
        elif word != "-server":
            command.options.append(word)
        if command.action or command.jar is not None or command.main_class is not None:
            command.arguments = list(left)
            return command
    raise ValueError("no main class was given; see ndbridge-java --help")


def _exit_on(caught: JavaObject) -> None:
    java_class("java.lang.System").exit(128 + caught.getNumber())


def _give_signals_to_java() -> None:
    """Until now they were Python's: JPype aborts if the JVM shuts down while it sets up."""
    handler = jpype().JProxy("sun.misc.SignalHandler", dict={"handle": _exit_on})
    java_signal = java_class("sun.misc.Signal")
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
            with suppress(java_class("java.lang.IllegalArgumentException")):  # under -Xrs
                java_signal.handle(java_signal(number.name.removeprefix("SIG")), handler)


def _run(command: Command) -> None:
    """Never returns: the JVM ends the process."""
    title = " ".join([command.main_class or command.jar or "", *command.arguments])
    start_jvm(
        [f"-Dsun.java.command={java_text(title)}", *command.options],
        [entry or "." for entry in command.classpath.split(os.pathsep)],
        relay_signals=True,
    )
    join(owns_jvm=False)
    # JPype's shutdown hook interrupts every thread, under the program's own hooks. It gives up
    # before that if one of the hooks that it runs first cannot be started.
    context = java_class("org.jpype.JPypeContext")
    context.freeResources = False
    context.getInstance().addShutdownHook(java_class("java.lang.Thread").currentThread())

    launcher = java_class("org.ndbridge.internal.Launcher")
    arguments = java_class("java.lang.String[]")(list(map(java_text, command.arguments)))
    _give_signals_to_java()
    if command.jar is not None:
        launcher.runJar(java_text(command.jar), arguments)
    launcher.runClass(java_text(command.main_class or ""), arguments)


def main() -> None:
    try:
        command = parse(sys.argv[1:])
        if command.action == "--print-jar":
            print(jar_path())
        elif command.action in ("--version", "-version"):
            print(f"ndbridge {nd.__version__}", flush=True)
            start_jvm(command.options, [], relay_signals=True)
            print(f"Java {java_class('java.lang.Runtime').version()}")
        elif command.action:
            print(USAGE)
        else:
            _run(command)
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        sys.exit(f"error: {error}")
