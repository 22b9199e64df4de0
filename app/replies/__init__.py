"""The content of each reply, as plain data. The service and the command line both answer through `reply_to`."""

from app.options import LayoutOptions, NavigationOptions, ObjectsOptions, Options
from app.replies.applications import objects_reply
from app.replies.layout import layout_reply
from app.replies.navigation import navigation_reply
from app.replies.question import Question, Reply


def reply_to(question: Question, options: Options) -> Reply:
    """The type of the options says which reply is wanted."""
    if isinstance(options, NavigationOptions):
        return question.finish(navigation_reply(question, options))
    if isinstance(options, ObjectsOptions):
        return question.finish(objects_reply(question, options))
    assert isinstance(options, LayoutOptions)
    return question.finish(layout_reply(question, options))
