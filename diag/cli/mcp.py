from argparse import ArgumentParser, Namespace

from diag.cli.options import add_common, add_state, profile_and_rules
from diag.errors import InputError

EXAMPLE = "diag mcp /srv/homed /var/backups/etc"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", metavar="DIR", help="the only folders that the tools may read")
    add_state(parser)
    add_common(parser)


def run(options: Namespace) -> int:
    try:
        from diag.mcp_server import server
    except ImportError:
        raise InputError("the MCP SDK is not installed; install diag's 'mcp' extra") from None
    server(options.folders, state=options.state, rules=profile_and_rules(options)[1], service=options.service).run()
    return 0
