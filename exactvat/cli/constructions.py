"""The reports of `minimize` and `beliefs`, which each have several forms."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from typing import Any

import exactvat
from exactvat.cli.histories import parse_history
from exactvat.cli.inputs import read_models, refuse_unused
from exactvat.cli.reports import Exit, Report, context, model_data, plain, write
from exactvat.errors import UndecidedError
from exactvat.model.transducer import Transducer
from exactvat.questions import smallest
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.models_asked import Subject
from exactvat.theory.core.parameter_sets import NOTE_LIMIT

PLOT_DEPTH = 6


def minimize(options: Namespace) -> Report:
    (model,) = read_models(options)
    if options.to is None:
        refuse_unused(options, "without --to", "output", "certificate")
        return _sizes(model, options)
    result = smallest(model, to=options.to, max_states=options.max_states, limit=options.limit)
    if options.to == "nonnegative":
        return _nonnegative(result, options)
    if options.to == "epsilon":
        return _belief_model(result, options)
    keys = ["block_of"] if options.to == "quotient" else ["rank", "canonical_dimension", "core_tests", "core_histories"]

    def data() -> dict[str, Any]:
        return (
            model_data(result.model)
            | {"original_states": len(model.states)}
            | _exceptions(result)
            | {k: plain(getattr(result, k)) for k in keys}
        )

    return Report(str(result) + write(options, result.model, lambda: result.certificate), data)


def _nonnegative(result: exactvat.MinimalNonnegative, options: Namespace) -> Report:
    data = {
        key: getattr(result, key) for key in ("states", "lower", "upper", "lower_by", "upper_by", "rests_on_solver")
    }
    data |= context(Subject.of(result.linear.original)) | ({} if result.states else {"verdict": "unknown"})
    report = str(result) + write(options, result.model, lambda: result.certificate)
    return Report(report, lambda: data, Exit.HOLDS if result.states else Exit.UNKNOWN)


def _exceptions(result: Any) -> dict[str, Any]:
    """With parameters: the cases in which the result may be smaller, or null if a limit was reached."""
    try:
        found = result.exceptions(NOTE_LIMIT)
    except UndecidedError:
        return {"exceptions": None}
    return {} if found is None else {"exceptions": plain(found.cases)}


def _sizes(model: Any, options: Namespace) -> Report:
    def unless_undecided(size: Callable[[], object]) -> object:
        try:
            return size() or "unknown"
        except UndecidedError:
            return "unknown"

    limits = {"max_states": options.max_states, "limit": options.limit}
    rank = unless_undecided(lambda: exactvat.minimal_linear(model, limit=options.limit).rank)
    rows = [
        ("raw", len(model.states), "as given"),
        ("rank", rank, "the smallest equivalent model, if weights may be negative"),
    ]
    if isinstance(model, Transducer):
        rows.insert(1, ("quotient", len(exactvat.quotient(model).model.states), "the smallest bisimilar model"))
        epsilon = unless_undecided(lambda: exactvat.epsilon_transducer(model, **limits).states)
        rows.append(("epsilon", epsilon, "the smallest model whose state an agent can track"))
    subject, unknown = Subject.of(model), any(size == "unknown" for _, size, _ in rows)
    body = layout.table(
        [(name, f"{size:,}" if isinstance(size, int) else str(size), meaning) for name, size, meaning in rows]
    )
    notes = ["A limit was reached; see --max-states and --limit."] * unknown
    notes += ["Special values of the parameters may allow fewer."] * bool(subject.parameters)
    report = layout.report(f"The states of {subject.labels[0]}", caveats.qualifiers(subject), body, notes)
    sizes = {name: size for name, size, _ in rows}
    return Report(report, lambda: sizes | context(subject), Exit.UNKNOWN if unknown else Exit.HOLDS)


def _belief_model(result: exactvat.BeliefModel, options: Namespace) -> Report:
    known = result.outcome != "unknown"
    report = str(result) + write(options, result.model, (lambda: result.certificate) if known else None)

    def data() -> dict[str, Any]:
        evidence = {key: plain(getattr(result, key)) for key in ("outcome", "states", "witness", "reason", "histories")}
        beliefs = {state: plain(result.belief(state)) for state in result.histories}
        return (
            ({} if known else {"verdict": "unknown"})
            | evidence
            | {"beliefs": beliefs}
            | _exceptions(result)
            | context(Subject.of(result.original))
        )

    return Report(report, data, Exit.HOLDS if known else Exit.UNKNOWN)


def beliefs(options: Namespace) -> Report:
    (model,) = read_models(options)
    if options.history is not None:
        refuse_unused(options, "with --history", "output", "certificate", "depth", "plot")
        return _filtering(model, options)
    if options.depth is not None or options.plot is not None:
        refuse_unused(options, "with --depth or --plot", "output", "certificate")
        return _to_depth(model, options)
    return _belief_model(exactvat.belief_transducer(model, max_states=options.max_states, limit=options.limit), options)


def _filtering(model: Transducer, options: Namespace) -> Report:
    history, subject = parse_history(model, options.history), Subject.of(model)
    after, before = exactvat.predictive_beliefs(model, history), exactvat.postdictive_beliefs(model, history)
    rows = [("start", "", layout.distribution(after[0]))]
    rows += [
        (layout.inline((step,)), layout.distribution(was), layout.distribution(now))
        for step, was, now in zip(history, before, after[1:], strict=True)
    ]
    body = layout.table([("step", "it was taken in", "it led to"), *layout.shortened(rows)])
    headline = f"Beliefs about {subject.labels[0]} along {caveats.steps_covered(subject, len(history))}"
    report = layout.report(headline, caveats.qualifiers(subject), body)
    return Report(report, lambda: {"history": plain(history), "predictive": plain(after), "postdictive": plain(before)})


def _to_depth(model: Transducer, options: Namespace) -> Report:
    from exactvat.pictures.diagrams import picture_format
    from exactvat.pictures.simplex import simplex_plot

    format = None if options.plot is None else picture_format(options.plot, "svg", "png")
    depth = PLOT_DEPTH if options.depth is None else options.depth
    found = exactvat.beliefs_to_depth(model, depth, limit=options.limit)
    report = str(found).partition("\n")[0] if format else str(found)
    written = write(options, plot=simplex_plot(found, format) if format else None)
    return Report(report + written, lambda: {"depth": depth, "count": len(found), "beliefs": plain(list(found))})
