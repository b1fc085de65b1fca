"""Connections that pass over interim replies, such as 103 Early Hints. Python's own skip only 100 Continue."""

import http.client
from http import HTTPStatus

from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection

_MOST_INTERIM_REPLIES = 100


class _FinalResponse(http.client.HTTPResponse):
    def begin(self) -> None:
        super().begin()
        for _ in range(_MOST_INTERIM_REPLIES):
            if not HTTPStatus.SWITCHING_PROTOCOLS < self.status < HTTPStatus.OK:
                break
            vars(self)["headers"] = None  # or `begin` takes its work for done
            super().begin()


class _Connection(HTTPConnection):
    response_class = _FinalResponse


class _SecureConnection(HTTPSConnection):
    response_class = _FinalResponse


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Connection


class _SecurePool(HTTPSConnectionPool):
    ConnectionCls = _SecureConnection


POOL_CLASSES = {"http": _Pool, "https": _SecurePool}
