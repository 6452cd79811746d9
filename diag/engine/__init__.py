"""Forward chaining and ranking. Nothing here reads a file, a clock or the network.

>>> from diag.engine.chain import run
>>> from diag.engine.rules import parse_rule
>>> from diag.engine.strata import stratify
>>> from diag.facts import Fact
>>> rule = parse_rule({
...     "rule": "unanswered",
...     "when": {"call": {"fact": "called"}},
...     "unless": [{"fact": "answered", "host": "$call.host"}],
...     "then": {"fact": "silent", "host": "$call.host"},
... })
>>> known = [Fact("called", {"host": "a"}), Fact("called", {"host": "b"}), Fact("answered", {"host": "a"})]
>>> run(stratify([rule]), known).memory.of("silent")
[Fact('silent', {'host': 'b'})]
"""
