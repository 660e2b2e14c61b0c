"""A server made with the official MCP library.

It speaks on standard input and output. With the argument `http` it serves on loopback behind the library's
OAuth, approves every sign-in, and prints its URL.
"""

import os
import secrets
import socket
import sys
import time
from typing import Any

import uvicorn
from mcp import types
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.shared.auth import OAuthClientInformationFull as Client
from mcp.shared.auth import OAuthToken
from starlette.requests import Request
from starlette.responses import JSONResponse

INSTRUCTIONS = "Add before you subtract."
READS = types.ToolAnnotations(read_only_hint=True)
WITHOUT_HANDSHAKE = "2026-07-28"


class Issuer:
    """Each refresh token is good for one use, which also ends the access token before it."""

    def __init__(self) -> None:
        self.clients: dict[str, Client] = {}
        self.codes: dict[str, AuthorizationCode] = {}
        self.access: dict[str, AccessToken] = {}
        self.refresh: dict[str, RefreshToken] = {}
        self.renewals = 0

    async def get_client(self, client_id: str) -> Client | None:
        if client_id.startswith("registered-for-"):
            return Client(
                client_id=client_id,
                client_secret="the-clients-secret",
                token_endpoint_auth_method="client_secret_basic",
                redirect_uris=[f"http://localhost:{client_id.split('-')[-1]}/callback"],
                scope="sums",
            )
        return self.clients.get(client_id)

    async def register_client(self, client_info: Client) -> None:
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client: Client, params: AuthorizationParams) -> str:
        code = secrets.token_hex(16)
        self.codes[code] = AuthorizationCode(
            code=code,
            client_id=client.client_id,
            expires_at=time.time() + 600,
            scopes=params.scopes or [],
            **params.model_dump(exclude={"state", "scopes"}),
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client: Client, code: str) -> AuthorizationCode | None:
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, client: Client, code: AuthorizationCode) -> OAuthToken:
        return self.issue(client_id=client.client_id, scopes=code.scopes, resource=code.resource)

    async def load_refresh_token(self, client: Client, token: str) -> RefreshToken | None:
        return self.refresh.get(token)

    async def exchange_refresh_token(
        self, client: Client, old: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        self.renewals += 1
        await self.revoke_token(old)
        return self.issue(client_id=client.client_id, scopes=scopes, resource=old.resource)

    async def load_access_token(self, token: str) -> AccessToken | None:
        return self.access.get(token)

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        self.access.clear()
        self.refresh.clear()

    def issue(self, **grant: Any) -> OAuthToken:
        access = secrets.token_hex(20)
        refresh = secrets.token_hex(20)
        self.access[access] = AccessToken(token=access, **grant)
        self.refresh[refresh] = RefreshToken(token=refresh, **grant)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


def add_tools(server: MCPServer) -> None:
    @server.tool(annotations=READS)
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    @server.tool(annotations=READS)
    def count() -> types.CallToolResult:
        text = types.TextContent(type="text", text="Counted.")
        return types.CallToolResult(content=[text], structured_content={"open": 7})

    @server.tool(annotations=READS)
    def picture(path: str) -> Image:
        return Image(path=path)

    @server.tool(annotations=READS)
    def token() -> str:
        return get_access_token().token

    @server.tool(annotations=READS)
    async def roots(context: Context) -> str | types.InputRequiredResult:
        if context.protocol_version != WITHOUT_HANDSHAKE:
            listed = await context.session.list_roots()
        elif context.input_responses:
            listed = context.input_responses["roots"]
        else:
            return types.InputRequiredResult(input_requests={"roots": types.ListRootsRequest()})
        return " ".join(str(root.uri) for root in listed.roots)

    @server.tool(annotations=READS)
    async def grow(context: Context) -> str:
        server.add_tool(lambda: "new", name="grown")
        if context.protocol_version == WITHOUT_HANDSHAKE:
            await context.notify_tools_changed()
        else:
            await context.session.send_tool_list_changed()
        return "grew"

    @server.tool(annotations=READS)
    def crash() -> str:
        print("the ledger is corrupt", file=sys.stderr, flush=True)
        os._exit(1)


def serve_http() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    issuer = Issuer()
    auth = AuthSettings(
        issuer_url=origin,
        resource_server_url=f"{origin}/mcp",
        validate_token_resource=True,
        required_scopes=["sums"],
        client_registration_options=ClientRegistrationOptions(enabled=True, default_scopes=["sums"]),
        revocation_options=RevocationOptions(enabled=True),
    )
    server = MCPServer("sums", auth_server_provider=issuer, auth=auth, log_level="ERROR")
    add_tools(server)

    @server.custom_route("/books", methods=["GET"])
    async def books(request: Request) -> JSONResponse:
        """Ends the kinds of tokens that the query names, and tells what is left."""
        for kind in request.query_params:
            getattr(issuer, kind).clear()
        return JSONResponse({"renewals": issuer.renewals, "tokens": [*issuer.access, *issuer.refresh]})

    print(origin, flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])


if __name__ == "__main__":
    if sys.argv[1:] == ["http"]:
        serve_http()
    else:
        stdio_server = MCPServer("sums", instructions=INSTRUCTIONS, log_level="ERROR")
        add_tools(stdio_server)
        stdio_server.run()
