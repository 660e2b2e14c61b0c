"""An editor made with the official ACP library. It starts the agent that its arguments name.

Each line of input is `[METHOD, ARGUMENTS]`, by the names of the library's connection. It is answered with one
line: the `result` or the `error`, and all that the agent has `told` and `asked` since the last. Every call is
allowed. What is printed has passed through the library's types, so it lacks whatever they reject.
"""

import asyncio
import json
import os
import sys
from typing import Any

import acp
from acp import schema


def plain(model: Any) -> Any:
    return model and model.model_dump(mode="json", by_alias=True, exclude_none=True)


class Editor:
    def __init__(self) -> None:
        self.told: list[Any] = []
        self.asked: list[Any] = []

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        self.told.append(plain(update))

    async def request_permission(self, session_id: str, tool_call: Any, options: Any, **_: Any) -> Any:
        self.asked.append(plain(tool_call))
        outcome = schema.AllowedOutcome(outcome="selected", option_id=options[0].option_id)
        return schema.RequestPermissionResponse(outcome=outcome)


async def main() -> None:
    editor = Editor()
    async with acp.spawn_agent_process(editor, *sys.argv[1:], env=os.environ) as (agent, _):
        while line := await asyncio.to_thread(sys.stdin.readline):
            method, arguments = json.loads(line)
            try:
                answer = {"result": plain(await getattr(agent, method)(**arguments))}
            except acp.RequestError as error:
                answer = {"error": error.to_error_obj()}
            print(json.dumps(answer | {"told": editor.told, "asked": editor.asked}), flush=True)
            editor.told = []
            editor.asked = []


if __name__ == "__main__":
    asyncio.run(main())
