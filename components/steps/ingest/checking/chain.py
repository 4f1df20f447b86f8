"""Pools the evidence along a file's rows, since slips and shuffles come in runs. It is a hidden Markov model."""

from enum import IntEnum

import numpy as np

OFFSETS = np.array([0, -2, -1, 1, 2])  # From a target's row to those of the sources that it is tried with.
# In nats, against a row that stays in its state.
STRAY_COST, RUN_AT_THE_START, RUN_LATER, END_OF_RUN = 5.5, 6.0, 9.0, 4.0
UNFAMILIAR_COST = 2.0  # Beyond that of any run: where a skilled model finds no translations, there mostly are none.
# For each row, or the noise of a long file would add up to a run. In a file that is mostly wrong it counts the other
# way, or the noise would add up to a good stretch.
BENEFIT_OF_THE_DOUBT = 0.2
SURE_AT_AN_EDGE, LONGEST_EDGE = 5.0, 50  # The evidence that ends a run, and the most rows that it may take.


class State(IntEnum):
    """What a row is. The first five go with `OFFSETS`. Workspaces store these numbers."""

    ALIGNED = 0
    TWO_LATE = 1
    ONE_LATE = 2
    ONE_EARLY = 3
    TWO_EARLY = 4
    SHUFFLED = 5
    STRAY = 6  # A single wrong pair among good ones.
    UNFAMILIAR = 7  # A good pair of a kind that the model cannot translate.


def likeliest_states(by_form: np.ndarray, by_model: np.ndarray) -> np.ndarray:
    """Returns each row's state, with ALIGNED for every good pair.

    by_form, by_model: [rows, offsets], the log-likelihood ratio that the row's target translates that source.
    """
    evidence = np.zeros((len(by_form), len(State)))
    evidence[:, : len(OFFSETS)] = by_form + by_model
    evidence[:, State.UNFAMILIAR] = by_form[:, 0]
    evidence[:, State.STRAY] = by_form[:, 0].clip(0)  # The model has seen the form too, so a good one is no defence.
    benefit = BENEFIT_OF_THE_DOUBT * (np.arange(len(State)) == State.ALIGNED)
    states = _best_path(evidence + benefit)
    if np.isin(states, (State.ALIGNED, State.UNFAMILIAR)).mean() < 0.5:
        states = _best_path(evidence - benefit)
    support = np.where(states == State.UNFAMILIAR, by_form[:, 0], by_form[:, 0] + by_model[:, 0])
    states[states == State.UNFAMILIAR] = State.ALIGNED
    return np.maximum(_prolonged(states, support), _prolonged(states[::-1], support[::-1])[::-1]).astype("uint8")


def _prolonged(states: np.ndarray, support: np.ndarray) -> np.ndarray:
    """Lets each run go on until the rows after it have shown that they are good."""
    prolonged, is_run = states.copy(), (states != State.ALIGNED) & (states != State.STRAY)
    for last in np.flatnonzero(is_run[:-1] & ~is_run[1:]).tolist():
        rows = last + 1 + np.arange(min(LONGEST_EDGE, len(states) - last - 1))
        rows = rows[np.maximum.accumulate(np.cumsum(support[rows])) < SURE_AT_AN_EDGE]
        prolonged[rows[states[rows] == State.ALIGNED]] = states[last]
    return prolonged


def _costs_of_entering(run: float) -> np.ndarray:
    costs = np.full(len(State), run)
    costs[[State.ALIGNED, State.STRAY, State.UNFAMILIAR]] = 0, STRAY_COST, run + UNFAMILIAR_COST
    return costs


def _best_path(evidence: np.ndarray) -> np.ndarray:
    """Viterbi's algorithm. evidence: [rows, states]."""
    costs = np.tile(_costs_of_entering(RUN_LATER)[:, None], len(State))  # [to, from]
    costs[State.ALIGNED] = END_OF_RUN
    costs[State.STRAY] += END_OF_RUN
    np.fill_diagonal(costs, 0)
    costs[:, State.STRAY] = costs[:, State.ALIGNED] = _costs_of_entering(RUN_LATER)

    best, came_from = evidence[0] - _costs_of_entering(RUN_AT_THE_START), np.zeros(evidence.shape, "uint8")
    every_state = np.arange(len(State))
    for row in range(1, len(evidence)):
        ways = best - costs
        came_from[row] = chosen = ways.argmax(axis=1)
        best = ways[every_state, chosen] + evidence[row]
    path = [int(best.argmax())]
    for choices in came_from[:0:-1].tolist():
        path.append(choices[path[-1]])
    return np.array(path[::-1])
