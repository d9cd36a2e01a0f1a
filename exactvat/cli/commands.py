"""Commands, each from its parsed arguments to its report."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

import exactvat
from exactvat.cli.histories import parse_history
from exactvat.cli.inputs import read_maps, read_models, refuse_unused
from exactvat.cli.reports import Exit, Report, context, model_report, plain, result_report, write
from exactvat.errors import InputError
from exactvat.options import Kind
from exactvat.questions import MATCHING, QUESTIONS
from exactvat.theory.core.caveats import steps_covered
from exactvat.theory.core.models_asked import Subject
from exactvat.wording import printable

AUDIT_OUTCOMES = {
    "expected": ("holds", Exit.HOLDS),
    "unknown": ("unknown", Exit.UNKNOWN),
    "unexpected": ("fails", Exit.FAILS),
    "error": (None, Exit.BAD_INPUT),
    "fault": (None, Exit.FAULT),
}


def ask(options: Namespace) -> Report:
    """The command of any question, from its row of the table."""
    question, given = QUESTIONS[options.command], dict[str, Any]()
    for option in question.options:
        if option.only is None and (value := getattr(options, option.name)) is not None:
            if option.kind is Kind.MODEL:
                options.models.append(value)
            else:
                given[option.name] = (value or True) if option.kind is Kind.FLAG_OR_NAMES else value
    return result_report(question, question.ask(*read_models(options), **given), options)


def homomorphism(options: Namespace) -> Report:
    question = QUESTIONS[options.command]
    return result_report(question, question.ask(*read_models(options), **read_maps(options.map)), options)


def reverse(options: Namespace) -> Report:
    (original,) = read_models(options)
    model = exactvat.reverse(original, horizon=options.horizon, end=options.end, limit=options.limit)
    label = f"The reverse of {options.models[0]}"
    if options.horizon is not None:
        label += f", for {steps_covered(Subject.of(original.without_first_observation()), options.horizon + 1)}"
    return model_report(model, label, write(options, model))


def classify(options: Namespace) -> Report:
    classes = exactvat.classify(*read_models(options), limit=options.limit)
    answers = {name: None if decision.reason else bool(decision) for name, decision in classes.items()}
    evidence = {name: plain(decision.witness) or decision.reason for name, decision in classes.items()}
    known = any(answer is not None for answer in answers.values())
    text = str(classes) + write(options, certificate=(lambda: classes.certificate) if known else None)
    code = Exit.UNKNOWN if None in answers.values() else Exit.HOLDS
    return Report(text, lambda: answers | {"evidence": evidence} | context(classes.subject), code)


def retrodict(options: Namespace) -> Report:
    (model,) = read_models(options)
    result = exactvat.retrodict(model, parse_history(model, options.history), end=options.end, paths=options.paths)
    keys = "history", "end", "probability", "posteriors", "paths"
    return Report(str(result), lambda: {key: plain(getattr(result, key)) for key in keys})


def draw(options: Namespace) -> Report:
    if options.against is not None:
        refuse_unused(options, "with --against", "history")
        options.models.append(options.against)
    model, *others = read_models(options)
    word: Any = None if options.history is None else parse_history(model, options.history)
    lines = []
    for other in others:
        decision = exactvat.equivalent(model, other, **{x.name: getattr(options, x.name) for x in MATCHING})
        model, word, lines = decision.subject.left, decision.witness and decision.witness.word, [str(decision)]
    exactvat.draw(model, options.output, blocks=options.blocks, word=word)
    text = "\n".join([*lines, f"Picture written to {printable(options.output)}"])
    return Report(text, lambda: {"output": options.output, "word": plain(word)})


def info(options: Namespace) -> Report:
    return model_report(read_models(options)[0], options.models[0])


def convert(options: Namespace) -> Report:
    (model,) = read_models(options)
    label = options.output if options.to else options.models[0]
    if options.to != "table":
        refuse_unused(options, "without --to table", "horizon")
    elif options.horizon is None:
        raise InputError("--to table needs --horizon")
    else:
        label += f", for {steps_covered(Subject.of(model), options.horizon + 1)}"
        model = exactvat.InterfaceTable.of(model, options.horizon)
    if options.to == "history":
        model = exactvat.history_transducer(model)
    if options.to == "prophet":
        model = exactvat.prophet_transducer(model, max_states=options.max_states)
    return model_report(model, label, write(options, model))


def audit(options: Namespace) -> Report:
    result = exactvat.audit(
        options.suite, options.output, jobs=options.jobs, scheduler=options.scheduler, allow_code=options.allow_code
    )
    verdict, code = AUDIT_OUTCOMES[result.outcome]
    claims = [entry.document() | {"summary": entry.summary, "reused": entry.reused} for entry in result.entries]
    data = {"verdict": verdict, "outcome": result.outcome, "summary": result.tally, "claims": claims}
    return Report(
        f"{result}\nBundle written to {printable(options.output)}; open report.html there.", lambda: data, code
    )
