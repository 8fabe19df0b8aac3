"""Three classes: a probability for each, and the largest wins."""

from pathlib import Path

from sklearn.datasets import load_iris

from logreg import LogisticRegression, plots

iris = load_iris(as_frame=True)
X = iris.data[["petal length (cm)", "petal width (cm)"]]
y = iris.target_names[iris.target]

classifier = LogisticRegression().fit(X, y)
flowers = X.iloc[[0, 60, 120]]
for probabilities, winner in zip(classifier.predict_proba(flowers), classifier.predict(flowers), strict=True):
    shares = ", ".join(f"{name} {p:.3f}" for name, p in zip(classifier.classes_, probabilities, strict=True))
    print(f"{shares} -> {winner}")
print(f"Accuracy: {classifier.score(X, y):.1%}")

output = Path("output")
output.mkdir(exist_ok=True)
plots.boundary(classifier, X, y).figure.savefig(output / "three_classes.png")
print(f"Saved {output / 'three_classes.png'}")
