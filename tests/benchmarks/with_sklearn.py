"""scikit-learn's multinomial naive Bayes, with the same words. As a script, it prints its predictions."""

import sys
from functools import partial
from pathlib import Path

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB


def _columns(path):
    lines = Path(path).read_text(encoding="utf-8").rstrip("\n").split("\n")[1:]
    return zip(*(line.split("\t", 1) for line in lines), strict=True)


def _predictions(train, test):
    (labels, messages), (_, unseen) = _columns(train), _columns(test)
    words = CountVectorizer(token_pattern=r"[^\W_]+")
    model = MultinomialNB().fit(words.fit_transform(messages), labels)
    chances = model.predict_proba(words.transform(unseen))
    return model.classes_[chances.argmax(axis=1)].tolist()


def classify(train, test, times):
    return [partial(_predictions, train, test)] * times


if __name__ == "__main__":
    print("predicted", *_predictions(*sys.argv[1:]), sep="\n")
