"""alignd wer"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from alignd.cli import flags
from alignd.errors import StartError

Name = Annotated[str | None, Option(metavar="NAME", help="A column or JSON key.")]
OneFormat = Annotated[str | None, Option(metavar="FORMAT", help="Of one side only.")]


def wer(
    reference: Annotated[Path, Argument(metavar="REF", help="Lines, Kaldi text, trn, JSON Lines, CSV, TSV or STM.")],
    hypotheses: Annotated[
        list[Path] | None,
        Argument(metavar="HYP", help="The same, or CTM. Several are compared. None: REF has both columns."),
    ] = None,
    json: flags.Json = False,
    diff: Annotated[bool, Option("--diff", help="Show each utterance that has errors, word by word.")] = False,
    include: Annotated[
        list[str] | None, Option(metavar="PART", help="utterances, alignment, confusions or interval; repeatable.")
    ] = None,
    normalizer: Annotated[
        str | None,
        Option(metavar="NAME", help="none, lowercase, basic, english, english@2 or whisper.  [default: none]"),
    ] = None,
    unit: Annotated[str | None, Option(metavar="word|char|mixed", help="[default: word]")] = None,
    scoring: Annotated[str | None, Option(metavar="jiwer|kaldi|sclite", help="Costs and ties.")] = None,
    missing: Annotated[
        str | None, Option(metavar="error|empty|skip", help="For an utterance that one side lacks.  [default: error]")
    ] = None,
    merge_compounds: Annotated[bool, Option("--merge-compounds", help="white paper matches whitepaper.")] = False,
    markup: Annotated[bool, Option("--markup", help="Read sclite's alternations and optional words.")] = False,
    optional_words: Annotated[bool, Option(help="With --markup, (uh) may be left out.")] = True,
    fragments: Annotated[bool, Option("--fragments", help="With --markup, fi- matches fish.")] = False,
    speakers: Annotated[bool, Option("--speakers", help="Score a meeting, from STM, CTM or SegLST files.")] = False,
    format: Annotated[
        str | None,
        Option(
            "--format", metavar="FORMAT", help="Of the files: lines, document, kaldi, trn, jsonl, csv, tsv, stm, ctm."
        ),
    ] = None,
    reference_format: OneFormat = None,
    hypothesis_format: OneFormat = None,
    reference_column: Name = None,
    hypothesis_column: Name = None,
    id_column: Name = None,
    group_by: Annotated[str | None, Option(metavar="NAME", help="A rate for each speaker, or other column.")] = None,
    groups: Annotated[Path | None, Option(metavar="FILE", help="The same, from a file such as utt2spk.")] = None,
    max_confusions: Annotated[int | None, Option(metavar="N", help="[default: 20]")] = None,
    confidence: Annotated[float | None, Option(metavar="P", help="Of intervals.  [default: 0.95]")] = None,
    resamples: Annotated[int | None, Option(metavar="N", help="[default: 10000]")] = None,
    resample_by: Annotated[str | None, Option(metavar="utterance|group", help="[default: utterance]")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="[default: 0]")] = None,
    server: flags.Server = None,
    api_key: flags.ApiKey = None,
    metric: Annotated[str | None, Option(metavar="cp|tcp|orc|tcorc", help="With --speakers.  [default: cp]")] = None,
    collar: Annotated[float | None, Option(metavar="SECONDS", help="For tcp and tcorc. 5 is usual.")] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write a report for a browser.")] = None,
) -> None:
    """Score recognised text against its reference.

    \b
    Examples:
      alignd wer ref.txt hyp.txt --diff
      alignd wer ref.txt old.txt new.txt --normalizer english@2 --html report.html
      alignd wer ref.stm hyp.stm --speakers --metric tcp --collar 5
      alignd wer results.jsonl --unit char --json
    """
    from alignd.cli import terminal, wer_html, wer_view
    from alignd.cli.engine import text_engine
    from alignd.cli.wer_systems import read_systems, system_names
    from alignd.schemas.wer_files import FilesRequest
    from alignd.schemas.wer_speakers import SpeakerFilesRequest

    hypotheses = hypotheses or []
    given: dict[str, Any] = {
        "include": flags.split_names([*(include or []), "alignment" * diff]),
        "normalizer": normalizer,
        "unit": unit,
        "scoring": scoring,
        "missing": missing,
        "merge_compounds": merge_compounds,
        "markup": markup,
        "optional_words": optional_words,
        "fragments": fragments,
        "format": format,
        "reference_format": reference_format,
        "hypothesis_format": hypothesis_format,
        "reference_column": reference_column,
        "hypothesis_column": hypothesis_column,
        "id_column": id_column,
        "group_by": group_by,
        "max_confusions": max_confusions,
        "confidence": confidence,
        "resamples": resamples,
        "resample_by": resample_by,
        "seed": seed,
        "metric": metric,
        "collar": collar,
    }
    if speakers and (not hypotheses or groups):
        raise StartError("--speakers takes a reference and at least one hypothesis, and no --groups")
    if not speakers and (metric or collar is not None):
        raise StartError("--metric and --collar go with --speakers")
    if groups and group_by:
        raise StartError("give either --group-by or --groups, not both")
    options = flags.checked(SpeakerFilesRequest if speakers else FilesRequest, **given)
    flags.check_readable(reference, *hypotheses, groups)
    asked, names = options["include"], system_names(hypotheses or [reference])
    if html:
        wer_html.check_writable(html, [reference, *hypotheses, groups])
        options["include"] = [*asked, "alignment"]
    systems = read_systems(reference, hypotheses, groups, options) if len(hypotheses) > 1 and not speakers else None
    result: wer_view.Scores
    with text_engine(server, api_key) as client, terminal.waiting("Scoring"):
        if systems:
            result = client.wer_compare(**systems.request)
            warnings = systems.warnings + [
                f"{n}: {w.detail}" for n, each in result.systems.items() for w in each.warnings
            ]
        elif len(hypotheses) > 1:
            scores = (client.wer_speakers_files(reference, path, **options) for path in hypotheses)
            result = wer_view.Meetings(systems=dict(zip(names, scores, strict=True)))
            warnings = [f"{name}: {w.detail}" for name, each in result.systems.items() for w in each.warnings]
        else:
            if speakers:
                result = client.wer_speakers_files(reference, hypotheses[0], **options)
            else:
                result = client.wer_files(reference, next(iter(hypotheses), None), groups=groups, **options)
            warnings = [warning.detail for warning in result.warnings]
    for warning in warnings:
        terminal.note(f"warning: {warning}")
    if html:
        wer_html.write(html, result, reference.name, names, warnings, options.get("missing") == "skip")
        result = wer_view.as_asked(result, asked)
    if json:
        terminal.write(result.model_dump_json(exclude_unset=True) + "\n")
    else:
        terminal.show(wer_view.lines(result, list_utterances="utterances" in asked))
