"""A member of one's own: naive Bayes on the words of the known rows."""

from collections.abc import Sequence

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import moot


@moot.register_member
class WordCounts(moot.Predictor):
    name = "word_counts"

    def fit(self, questions: Sequence[moot.Question], answers: Sequence[str]) -> None:
        self.pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
        self.pipeline.fit([question.text for question in questions], answers)

    def predict(self, question: moot.Question) -> dict[str, float]:
        (chances,) = self.pipeline.predict_proba([question.text])
        return dict(zip(self.pipeline.classes_, chances, strict=True))
