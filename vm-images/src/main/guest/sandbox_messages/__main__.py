"""Messages within this sandbox's family, from a shell."""

from __future__ import annotations

import argparse
import itertools
import os
import sys

from . import MessagingError, publish, reply, request, subscribe

_TIMED_OUT = 124  # As timeout(1) has it.


def _header(text: str) -> tuple[str, str]:
    name, colon, value = text.partition(":")
    if not colon:
        raise argparse.ArgumentTypeError("a header is NAME: VALUE")
    return name, value.strip()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m sandbox_messages", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose in (("pub", "send a message"), ("request", "send one and print the reply")):
        send = commands.add_parser(name, help=purpose)
        send.add_argument("subject")
        send.add_argument("data", nargs="?", default="", help="- reads standard input")
        send.add_argument("-H", "--header", type=_header, action="append", default=[])
        send.add_argument("--timeout", type=float, default=30, help="seconds (default: 30)")
    listen = commands.add_parser("sub", help="print each message's subject and data")
    listen.add_argument("subject")
    listen.add_argument("--queue", default="", help="share the messages with this group")
    listen.add_argument("--count", type=int, help="end after so many messages")
    listen.add_argument("--timeout", type=float, help="seconds to wait for each message")
    listen.add_argument("--reply", metavar="DATA", help="answer each request with this")
    listen.add_argument("--raw", action="store_true", help="print the data alone, with no newline")
    return parser


def _print(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _send(options: argparse.Namespace) -> None:
    data = sys.stdin.buffer.read() if options.data == "-" else os.fsencode(options.data)
    headers = dict(options.header)
    if options.command == "pub":
        publish(options.subject, data, headers=headers, timeout=options.timeout)
    else:
        _print(request(options.subject, data, headers=headers, timeout=options.timeout).data)


def _listen(options: argparse.Namespace) -> None:
    with subscribe(options.subject, queue=options.queue) as subscription:
        print(f"Subscribed to {options.subject}", file=sys.stderr, flush=True)
        for _ in itertools.count() if options.count is None else range(options.count):
            message = subscription.next(options.timeout)
            subject = message.subject.encode()
            _print(message.data if options.raw else b"%s %s\n" % (subject, message.data))
            if options.reply is not None and message.reply_to:
                reply(message, os.fsencode(options.reply))


def main() -> int:
    options = _parser().parse_args()
    try:
        (_listen if options.command == "sub" else _send)(options)
    except (MessagingError, TimeoutError, ValueError) as error:
        print(error, file=sys.stderr)
        return _TIMED_OUT if isinstance(error, TimeoutError) else 1
    except (BrokenPipeError, KeyboardInterrupt):
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
