import json

import numpy as np
import pytest

import articles
from articles.folder import SAMPLE
from bot.cli import main
from tests.hare_core.documents import documented_code


@pytest.fixture
def hare(monkeypatch, capsys):
    """Runs a command, and returns all that it printed."""

    def run(*arguments, status=0):
        monkeypatch.setattr("sys.argv", ["hare", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        printed = "".join(capsys.readouterr())
        assert exit.value.code == status, printed
        return printed

    return run


@pytest.fixture(scope="session")
def sample():
    return articles.load(SAMPLE)


@pytest.fixture
def corpus(tmp_path, sample):
    """The sample articles as JSON Lines, with their embeddings beside them."""
    path = tmp_path / "corpus.jsonl"
    path.write_text("".join(json.dumps({"sentences": a.sentences}) + "\n" for a in sample), encoding="utf-8")
    embeddings = [articles.unpack(article.features).embeddings for article in sample]
    np.save(path.with_suffix(".npy"), np.concatenate(embeddings).astype(np.float32))
    return path


@pytest.fixture
def study_with_plugin(sample_study):
    (sample_study / "my_models.py").write_text(documented_code()[0], encoding="utf-8")
    with (sample_study / "study.toml").open("a", encoding="utf-8") as file:
        file.write('\n[[arms]]\nname = "mine"\nmodel = "my_models.py:MyModel"\nparameters = { threshold = 0.6 }\n')
        file.write('\n[[arms]]\nmodel = "lookahead"\n')
    return sample_study
