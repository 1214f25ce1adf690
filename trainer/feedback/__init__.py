"""Relevance feedback: searches that learn which thing in a picture the user means.

>>> search = Feedback("shop.falcn", "photos").search(cv2.imread("shelf.jpg"))
>>> search.judge(relevant=["milk/front.jpg"], irrelevant=["juice/side.jpg"])
>>> hits = search.ranking(top=20)
>>> search.save()
"""

from trainer.feedback.search import Feedback, Hit, Search

__all__ = ["Feedback", "Hit", "Search"]
