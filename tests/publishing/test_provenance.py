import torch

import refprobe_lib as rp
from refprobe_lib.publishing import Chapter, chapter


def test_a_chapter_notes_where_states_came_from_and_not_the_states(monkeypatch):
    said = []
    monkeypatch.setattr(chapter, "_quieten", lambda: None)
    monkeypatch.setattr(chapter, "say", lambda markdown, metadata: said.append(metadata))
    states, page = rp.States.from_tensors("mine", {"document": torch.ones(1, 2, 3)}), Chapter("page")
    page.uses(states, {"steps": 5})
    page.finish()
    assert said[0]["refprobe"]["provenance"]["sources"] == [states.provenance, {"steps": 5}]
