"""Writing all of a study's artefacts from whatever has been logged."""

import base64
import re
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from cdrl_harness import layout, manifest
from cdrl_harness.errors import UserError
from cdrl_harness.reporting import claims, figures, formats, plotting, references, scores, tables
from cdrl_harness.reporting.aggregates import aggregate
from cdrl_harness.reporting.formats import Bold, Table
from cdrl_harness.reporting.results import Results
from cdrl_harness.study import Artefact, Study


def heading(artefact: Artefact) -> str:
    numbered = re.fullmatch(r"(table|figure)(\d+)", artefact.name)
    return f"{numbered[1].title()} {numbered[2]}: {artefact.title}" if numbered else artefact.title


class Report:
    def __init__(self, results: Results) -> None:
        self.results, self.study = results, results.study
        self.written: list[Path] = []

    def path(self, name: str) -> Path:
        self.written.append(layout.RESULTS / self.study.name / name)
        return self.written[-1]

    def table(self, name: str, title: str, frame: pd.DataFrame, views: list[Table], latex: bool = True) -> None:
        formats.write_csv(frame, self.path(f"{name}.csv"))
        self.path(f"{name}.md").write_text(formats.markdown(title, views), encoding="utf-8")
        if latex:
            self.path(f"{name}.tex").write_text(formats.latex(title, views), encoding="utf-8")

    def figure(self, name: str, figure: Figure) -> str:
        """Saves it, and returns it as the page embeds it."""
        paths = plotting.save(figure, layout.FIGURES / self.study.name / name)
        self.written += paths
        return "data:image/png;base64," + base64.b64encode(paths[0].read_bytes()).decode()

    def verdicts(self) -> list[dict[str, Any]]:
        study = self.study
        if not study.claims:
            return []
        verdicts, comparisons = claims.judge(self.results)
        self.table("claims", "Claims", verdicts, [tables.verdicts(study, verdicts)], latex=False)
        formats.write_csv(comparisons, self.path("comparisons.csv"))
        return [
            {
                "row": row,
                "evidence": tables.evidence(study, row),
                "seeds": formats.rough_count(row.seeds_needed),
                "details": tables.comparisons(study, comparisons[comparisons["claim"] == row.claim]),
            }
            for row in verdicts.itertuples()
        ]

    def score_tables(self) -> list[dict[str, Any]]:
        sections = []
        for table in self.study.tables:
            frame = scores.score_table(self.results, table)
            views = [tables.peaks(self.study, table, frame), tables.scores(self.study, frame)]
            self.table(table.name, heading(table), frame, views)
            sections.append({"title": heading(table), "tables": views})
        return sections

    def curves(self) -> list[dict[str, Any]]:
        sections = []
        for artefact in self.study.figures:
            image = self.figure(artefact.name, figures.learning_curves(self.results, artefact))
            # A figure with no table of its own gets its peaks, to stand beside the paper's.
            tabled = any((t.labels, t.envs) == (artefact.labels, artefact.envs) for t in self.study.tables)
            views = [] if tabled else [tables.peaks(self.study, artefact, scores.score_table(self.results, artefact))]
            sections.append({"title": heading(artefact), "image": image, "tables": views})
        return sections

    def published(self) -> list[dict[str, Any]]:
        frame, title = scores.against_published(self.results), "Measured and published values"
        if frame.empty:
            return []
        view = tables.published(self.study, frame)
        self.table("published", title, frame, [view])
        image = self.figure("published", figures.against_published(self.study, frame))
        return [{"alt": title, "image": image, "tables": [view]}]

    def aggregates(self) -> list[dict[str, Any]]:
        found = [result for table in self.study.tables if (result := aggregate(self.results, table))]
        views = [tables.aggregates(self.study, result) for result in found]
        if found:
            self.table("aggregates", "Across environments", pd.concat(r.summary for r in found), views)
            formats.write_csv(pd.concat(result.profiles for result in found), self.path("profiles.csv"))
        return [
            {
                "title": result.table.title,
                "image": self.figure(f"aggregates-{result.table.name}", figures.aggregates(self.study, result)),
                "tables": [view],
            }
            for result, view in zip(found, views, strict=True)
        ]

    def diagnostics(self) -> list[dict[str, Any]]:
        figure = figures.contrast(self.results)
        return [{"alt": "Contrast diagnostics", "image": self.figure("contrast", figure)}] if figure else []

    def provenance(self) -> dict[str, str]:
        study = self.study
        records = [result.run.record for result in self.results.runs if result.run.record]
        shipped = sum(r.run.folder.is_relative_to(layout.SHIPPED_RUNS) for r in self.results.runs)

        def listed(values: Any) -> str:
            return ", ".join(sorted(set(values))) or "none recorded"

        return {
            "Study": Path(study.source).name,
            "Seeds": ", ".join(map(str, study.seeds)),
            "Changed settings": listed(f"{k}={v}" for k, v in study.common_settings.items()),
            "Runs": f"{len(records):,}, of which {shipped:,} ship with the repository",
            "Resumed runs": f"{sum(bool(record.resumed_at) for record in records):,}",
            "Runs begun before an edit of their code": f"{sum(bool(record.kept_for) for record in records):,}",
            "Processors": listed(record.cpu for record in records),
            "Commits": listed(record.commit for record in records if record.commit),
            "Packages": listed(f"{name} {v}" for record in records for name, v in record.versions.items()),
            "Other sources": f"{references.PAPER_SOURCE}, IEEE Access; {references.PUBLISHED_SOURCE}",
        }

    def write(self) -> None:
        study, runs = self.study, self.results.run_table
        formats.write_csv(self.results.episodes, self.path("evaluations.csv"), float_format=None)
        formats.write_csv(runs, self.path("runs.csv"))
        troubled, cost = tables.troubled_runs(study, runs), tables.cost(study, runs)
        with plotting.style():
            chapters = {
                "Tables": self.score_tables(),
                "Learning curves": self.curves(),
                "Beside published values": self.published(),
                "Across environments": self.aggregates(),
                "The contrast": self.diagnostics(),
                "Cost": [{"tables": [cost]}] if cost.rows else [],
                "Diverged, failed and missing runs": [{"tables": [troubled]}] if troubled.rows else [],
            }
        pages = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
        pages.tests["bold"] = lambda cell: isinstance(cell, Bold)
        page = pages.get_template("report.html.j2").render(
            study=study,
            statuses=runs["status"].value_counts().to_dict(),
            claims=self.verdicts(),
            chapters={title: sections for title, sections in chapters.items() if sections},
            provenance=self.provenance(),
        )
        self.path("report.html").write_text(page, encoding="utf-8")


def build_report(study: Study) -> str:
    """Returns a line or two on what was written and what is missing."""
    results = Results(study)
    report = Report(results)
    try:
        manifest.begin(study)
        try:
            report.write()
        except BaseException:
            manifest.finish(study, [], report.written)  # so that the next report removes these files
            raise
        manifest.finish(study, [result.run for result in results.runs], report.written)
    except OSError as error:
        raise UserError(f"cannot write {error.filename or 'the report'}: {error.strerror}") from None
    statuses = results.run_table["status"].value_counts()
    tally = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
    page, figure_folder = report.written[-1], layout.FIGURES / study.name
    return f"Runs: {tally}.\nWrote {page}, with the tables beside it and the figures in {figure_folder}/."
