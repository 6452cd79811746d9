"""Scores incident folders by origin and confidence: python benchmarks/accuracy.py FOLDER ..."""

import sys
from collections import Counter

import diag
from diag.diagnosis import by_rules
from diag.incidents import arguments, find_incidents, mistake, read_case

SURE = 80


def main(folders):
    knowledge = diag.load_knowledge()
    for top in folders:
        total, right = Counter(), Counter()
        guessed = wrong_restores = 0
        for folder in find_incidents(top):
            case = read_case(folder)
            logs, options = arguments(folder, case)
            answer = by_rules(logs, **options, knowledge=knowledge)
            wrong = mistake(case, answer, folder, knowledge)
            groups = ["all", case.get("origin", "unstated"), *([f"confidence>={SURE}"] * (answer.confidence >= SURE))]
            total.update(groups)
            right.update([] if wrong else groups)
            if wrong:
                print(f"  {folder}: {wrong} (confidence {answer.confidence})")
                guessed += answer.cause not in (case["cause"], *case.get("also_right", ()), "unknown")
                wrong_restores += answer.branch.startswith("restore") and (
                    answer.branch not in case["branches"] or any(t.path not in case["blame"] for t in answer.targets)
                )
        shares = ", ".join(f"{name} {right[name]}/{n} ({100 * right[name] / n:.1f}%)" for name, n in total.items())
        print(f"{top}: {shares}; wrong cause {guessed}, wrong restore {wrong_restores}")


if __name__ == "__main__":
    main(sys.argv[1:])
