"""The sweep's figures, from the records of its problems."""

from dataclasses import dataclass


@dataclass
class Figure:
    name: str
    among: list
    faulty: list
    allowed: float | None  # the share that may be faulty; None if the figure is only for the record
    successes: bool = False  # whether it is stated as the share that is sound

    @property
    def missed(self):
        return self.allowed is not None and len(self.faulty) > self.allowed * len(self.among)

    def __str__(self):
        count = len(self.among) - len(self.faulty) if self.successes else len(self.faulty)
        found = f"{count:,} of {len(self.among):,}"
        if count and self.among:
            found += f" ({count / len(self.among):.1%})"
        if not self.allowed:
            target = "" if self.allowed is None else "0"
        else:
            target = f"≥ {1 - self.allowed:.1%}" if self.successes else f"≤ {self.allowed:.1%}"
        return f"| {self.name} | {found} | {target}{' MISSED' * self.missed} |"


def figures(records):
    def figure(name, among, faulty, allowed, successes=False):
        return Figure(name, among, [r for r in among if faulty(r)], allowed, successes)

    ended = [r for r in records if "status" in r]
    clean = [r for r in ended if not r["dirty"]]
    dirty = [r for r in ended if r["dirty"] and r["possible"]]
    convex = [r for r in clean if r["possible"] and r["convex"]]
    others = [r for r in clean if r["possible"] and not r["convex"]]
    met = [r for r in others if r["status"] == "feasible"]
    return [
        figure("a claim that the recheck contradicts", ended, lambda r: r["lies"], 0),
        figure("a crash, a hang or a value that is not finite", records, lambda r: r["broken"], 0),
        figure(
            'feasible convex problems that end `"optimal"`',
            convex,
            lambda r: r["status"] != "optimal",
            0.005,
            successes=True,
        ),
        figure(
            "feasible rate, network and other non-convex problems that are met",
            others,
            lambda r: r["status"] != "feasible",
            0.02,
            successes=True,
        ),
        figure(
            "of those, met by a constant prediction where the planted model does clearly better",
            met,
            lambda r: r["constant"] and r["behind"],
            0.01,
        ),
        figure(
            "of those, met in any way where the planted model does clearly better",
            met,
            lambda r: r["behind"],
            None,
        ),
        figure(
            'impossible convex problems that end `"infeasible"`',
            [r for r in clean if not r["possible"] and r["convex"]],
            lambda r: r["status"] != "infeasible",
            None,
            successes=True,
        ),
        figure(
            "problems that are met with a limit that binds",
            [r for r in clean if r["status"] in ("optimal", "feasible")],
            lambda r: not r["binding"],
            None,
            successes=True,
        ),
        figure(
            "feasible dirty problems that are met",
            dirty,
            lambda r: r["status"] not in ("optimal", "feasible"),
            0.05,
            successes=True,
        ),
        figure(
            'feasible dirty convex problems that end `"optimal"`',
            [r for r in dirty if r["convex"]],
            lambda r: r["status"] != "optimal",
            None,
            successes=True,
        ),
    ]
