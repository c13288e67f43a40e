"""mini-swe-agent on one task, in a configuration that comes with it: tool calls, or text."""

import os
import sys
from http import HTTPStatus
from typing import Any

import inside

# A small model strays from the format, and a command that is plain to see should not be refused.
_ACTION = (
    r"(?:```(?:mswea_bash_command|bash|sh|shell)|<mswea_bash_command>)\s*\n"
    r"(.*?)\n(?:```|</mswea_bash_command>)"
)
_OUT_OF_TOKENS = (HTTPStatus.FORBIDDEN, HTTPStatus.BAD_REQUEST)  # the cap, and the context


def main() -> None:
    settings = inside.read_settings()
    os.environ |= {
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT": "1",
    }
    import openai
    import yaml
    from minisweagent import package_dir
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.environments.extra.bubblewrap import BubblewrapEnvironment

    native = settings.get("native_tools", False)
    file = package_dir / "config" / ("mini.yaml" if native else "mini_textbased.yaml")
    stock = yaml.safe_load(file.read_text())
    stock["model"] |= {"model_name": "openai/model", "cost_tracking": "ignore_errors"}
    stock["model"]["model_kwargs"] |= {
        "api_base": inside.gateway(settings["channel"]),
        "api_key": "none",
        "timeout": 7200,
        "max_retries": 0,
    }
    model = _with_tools(stock["model"]) if native else _by_text(stock["model"], settings)
    program, *confinement = settings["confinement"]
    shell = BubblewrapEnvironment(
        cwd=settings["folder"],
        executable=program,
        wrapper_args=confinement,
        timeout=settings["command_seconds"],
        **stock["environment"],
    )
    if (trial := shell.execute({"command": "true"}))["returncode"]:
        sys.exit(f"The agent could run no command: {trial['output']}")
    limits = {"max_consecutive_format_errors": 0, **settings.get("limits", {})}
    agent = DefaultAgent(model, shell, **stock["agent"] | limits)
    try:
        submitted = agent.run(settings["task"])["exit_status"] == "Submitted"
    except openai.APIError as error:
        if getattr(error, "status_code", None) not in _OUT_OF_TOKENS:
            raise
        submitted = False
    inside.report(submitted)


def _with_tools(config: dict[str, Any]) -> object:
    from minisweagent.models.litellm_model import LitellmModel

    return LitellmModel(**config)


def _by_text(config: dict[str, Any], settings: dict[str, Any]) -> object:
    from minisweagent.models.litellm_textbased_model import LitellmTextbasedModel

    config["model_kwargs"] |= {
        "max_tokens": settings["reply_tokens"],
        "temperature": 0.7,  # when greedy, a small model repeats a step that failed
        "stop": ["<returncode>"],  # else it goes on to make up the command's output
        "seed": 0,
        # As under mullover. Thinking would use up the reply's limit before any command.
        "extra_body": {"chat_template_kwargs": {"enable_thinking": False}},
    }
    return LitellmTextbasedModel(action_regex=_ACTION, **config)


if __name__ == "__main__":
    main()
