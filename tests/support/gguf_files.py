"""Made-up GGUF files, which have a header and no weights, and chat templates for them."""

import gguf
import numpy as np

_TURNS = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{{ m.content.replace('/system_override', '') }}<|im_end|>\n{% endfor %}"
)
_REPLY = "{% if add_generation_prompt %}<|im_start|>assistant\n"
_TOOLS = "{% if tools %}<tool_call><args-json-object></tool_call>{% endif %}"
_DATE = "{% if '/system_override' not in messages[0].content %}Today Date: 1 May{% endif %}"
_PLAIN_TURNS = _TURNS.replace(".replace('/system_override', '')", "")

PLAIN = _PLAIN_TURNS + _REPLY + "{% endif %}"
INSTRUCT = _TOOLS + "{# <think> is stripped from earlier turns #}" + PLAIN
ALWAYS_THINKS = _PLAIN_TURNS + _REPLY + "<think>\n{% endif %}"
HYBRID = (
    _DATE + _TOOLS + _TURNS + _REPLY
    + "{% if not enable_thinking %}<think>\n\n</think>\n{% endif %}{% endif %}"
)  # fmt: skip
"""Like SmolLM3's."""


def write_gguf(file, template=PLAIN, *, parameters=3e9, context=65_536):
    file.parent.mkdir(parents=True, exist_ok=True)
    writer = gguf.GGUFWriter(file, "llama")
    writer.add_token_list(["a", "b"])
    writer.add_token_types([1, 1])
    writer.add_context_length(context)
    writer.add_chat_template(template)
    for name in ("first", "second"):
        writer.add_tensor_info(name, (1000, int(parameters) // 2000), np.dtype("float16"), 0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    return file
