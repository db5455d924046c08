"""Study folders with short articles, for tests that take a person to the end."""

from articles import folder as article_folder
from articles.features import DEFAULT_ENCODER, pack, unpack
from hare_core import SUMMARIZERS

SENTENCES = ["One comes first.", "Two is next.", "Three follows.", "Four is last."]
NASA = "NASA تطلق مسبارا جديدا إلى المريخ."
ARABIC_SENTENCES = [
    NASA,
    "وستستغرق الرحلة سبعة أشهر.",
    "ويحمل المسبار ثلاث كاميرات.",
    "وقال المهندسون إن كل شيء على ما يرام.",
]
ARABIC = """
title = "دراسة القراءة"
language = "ar"
arms = [{ model = "control" }]
sources = [{ name = "paid", completion_code = "4821-7730", completion_url = "https://pay.example/done?cc={code}" }]

[wording]
agree = "OK أوافق"
accept = "👍 هذا يهمني"
reject = "👎 لا يهمني"
stop = "✋ توقف هنا"
debrief = "شكرا لمشاركتك!\\n/withdraw يمحو بياناتك، و /privacy يعرض ما نحفظه."
completion_code = "رمز الإكمال: {code}"
completion_url = "عد إلى المنصة بالزر أدناه."
submit = "Prolific العودة إلى"
"""
SLOW_MODEL = """
import time
from pathlib import Path

import hare_core


class Slow(hare_core.Model):
    def show(self, i):
        while Path({gate!r}).exists():
            time.sleep(0.02)
        return True

    def observe(self, i, accepted):
        pass
"""


def short_study(folder, design, sentences=SENTENCES, language="en", count=1, title=None):
    """The features are a sample article's, so that no encoder is needed."""
    for name in ("texts", "prepared"):
        (folder / name).mkdir(parents=True)
    (folder / "study.toml").write_text(f'contact = "team@lab.test"\n{design}', "utf-8")
    for number in range(count):
        lines = [f"# id: short-{number}", f"# title: {title or sentences[-1]}", "", *sentences]
        (folder / "texts" / f"short-{number}.txt").write_text("\n".join(lines), "utf-8")
    sample, n = unpack(article_folder.load(article_folder.SAMPLE)[0].features), len(sentences)
    embeddings = sample.embeddings.take(range(n), axis=0, mode="wrap")
    features = pack(embeddings, sample.concepts, dict.fromkeys(SUMMARIZERS, range(n)))
    for text in article_folder.read_texts(folder)[0]:
        article_folder.features_path(folder, text, DEFAULT_ENCODER, language).write_bytes(features)
    return folder


def arabic_study(folder):
    return short_study(folder, ARABIC, ARABIC_SENTENCES, "ar")


def slow_study(folder, gate):
    """Its plug-in does not decide while the file `gate` exists."""
    design = 'decision_seconds = 60\narms = [{ name = "slow", model = "slow.py:Slow" }]\n'
    short_study(folder, design)
    (folder / "slow.py").write_text(SLOW_MODEL.format(gate=str(gate)))
    return folder
