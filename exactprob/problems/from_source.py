"""Results that are proved from a simulator's source, set beside those derived by hand."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from exactprob.symbolic import Derivation, Proof


class SourceProof(NamedTuple):
    """Two ways to one result, of which only the first reads the simulator."""

    name: str
    from_source: Callable[[], Derivation]
    by_hand: Callable[[], Derivation]

    def checked(self) -> Derivation:
        """It raises `DerivationError` unless they are equal on the whole domain."""
        hand = self.by_hand()
        proof = Proof(*hand.domain)
        sentence = f"This is the formula that {hand.name} derives by hand."
        formula = proof.equal(sentence, proof.use(self.from_source()), hand.formula)
        summary = f"{hand.summary} Here it is proved from the simulator's source alone."
        return proof.conclude(f"{self.name}, from the source", formula, summary)
