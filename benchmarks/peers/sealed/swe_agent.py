"""mini-swe-agent on one task, in the text-based configuration that comes with it."""

import os
from http import HTTPStatus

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
    from minisweagent.models.litellm_textbased_model import LitellmTextbasedModel

    stock = yaml.safe_load((package_dir / "config" / "mini_textbased.yaml").read_text())
    stock["model"]["model_kwargs"] |= {
        "api_base": inside.gateway(settings["channel"]),
        "api_key": "none",
        "max_tokens": settings["reply_tokens"],
        "temperature": 0.7,  # when greedy, a small model repeats a step that failed
        "stop": ["<returncode>"],  # else it goes on to make up the command's output
        "seed": 0,
        "timeout": 3600,
        "max_retries": 0,
    }
    model = LitellmTextbasedModel(
        model_name="openai/model",
        action_regex=_ACTION,
        cost_tracking="ignore_errors",
        **stock["model"],
    )
    program, *confinement = settings["confinement"]
    shell = BubblewrapEnvironment(
        cwd=settings["folder"],
        executable=program,
        wrapper_args=confinement,
        timeout=settings["command_seconds"],
        **stock["environment"],
    )
    # Only the tokens limit it.
    agent = DefaultAgent(model, shell, **stock["agent"], max_consecutive_format_errors=0)
    try:
        submitted = agent.run(settings["task"])["exit_status"] == "Submitted"
    except openai.APIError as error:
        if getattr(error, "status_code", None) not in _OUT_OF_TOKENS:
            raise
        submitted = False
    inside.report(submitted)


if __name__ == "__main__":
    main()
