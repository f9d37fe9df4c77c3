"""Every route under /api/v1."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from recognd.access.tokens import Scope
from recognd.bridges.web.bodies import MAX_JSON_BYTES, MAX_UPLOAD_BYTES
from recognd.bridges.web.compreface import examples, recognition
from recognd.bridges.web.compreface.asking import Asked
from recognd.bridges.web.compreface.errors import Number, failure_reply, refusal
from recognd.bridges.web.compreface.subjects import Subjects
from recognd.bridges.web.messages import application, json_reply
from recognd.bridges.web.services import Services
from recognd.protocol.errors import Code


class Handler(NamedTuple):
    answer: Callable[[Asked], Awaitable[object]]
    scope: Scope = Scope.GALLERY
    max_bytes: int = MAX_JSON_BYTES


def handlers(subjects: Subjects) -> dict[str, Handler]:
    recognizing = partial(Handler, scope=Scope.IDENTIFY, max_bytes=MAX_UPLOAD_BYTES)
    routes = {
        "POST /recognition/recognize": recognizing(recognition.recognize),
        "GET /recognition/subjects": Handler(subjects.listing),
        "POST /recognition/subjects": Handler(subjects.add),
        "GET /recognition/faces": Handler(examples.listing),
        "POST /recognition/faces": Handler(subjects.add_example, max_bytes=MAX_UPLOAD_BYTES),
    }
    # Not for deleting, where a last slash means that a name or an id was lost on the way.
    routes |= {f"{route}/": handler for route, handler in routes.items()}
    return routes | {
        "DELETE /recognition/subjects": Handler(subjects.delete_all),
        "PUT /recognition/subjects/{subject:path}": Handler(subjects.rename),
        "DELETE /recognition/subjects/{subject:path}": Handler(subjects.delete_one),
        "DELETE /recognition/faces": Handler(subjects.delete_examples),
        "POST /recognition/faces/delete": Handler(examples.delete_some),
        "DELETE /recognition/faces/{image_id}": Handler(examples.delete_one),
        "GET /recognition/faces/{image_id}/img": Handler(examples.download),
        "POST /recognition/faces/{image_id}/verify": recognizing(recognition.verify),
        "GET /static/{key}/images/{image_id}": Handler(examples.download),
    }


def create_compreface(services: Services) -> ASGIApp:
    async def serve(handler: Handler, request: Request) -> Response:
        if not (key := request.path_params.get("key") or request.headers.get("x-api-key")):
            raise refusal("Missing header: x-api-key", Number.MISSING_HEADER, Code.UNAUTHORIZED)
        may_list = Scope.GALLERY in services.access.check_token(key, [handler.scope]).scopes
        async with services.bodies.reading(request, handler.max_bytes) as body:
            liveness = services.web.compreface_liveness
            reply = await handler.answer(Asked(services.daemon, request, body, may_list, liveness))
        return reply if isinstance(reply, Response) else json_reply(reply)

    routes = handlers(Subjects(services.daemon))
    return CORSMiddleware(
        application({key: partial(serve, each) for key, each in routes.items()}, failure_reply),
        allow_origins=services.web.origins,
        allow_methods=["GET", "POST", "PUT", "DELETE"],
        allow_headers=["x-api-key", "content-type"],
        allow_private_network=True,
    )
