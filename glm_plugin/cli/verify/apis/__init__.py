"""The three APIs that the hosts serve. Each module writes one's requests and reads its replies."""

from glm_plugin.cli.verify.apis.base import Api, ApiName
from glm_plugin.cli.verify.apis.chat import Chat
from glm_plugin.cli.verify.apis.messages import Messages
from glm_plugin.cli.verify.apis.responses import Responses

# A request goes to the first of these that takes it, so one that fits two is Chat Completions'.
APIS: dict[ApiName, Api] = {api.name: api for api in (Chat(), Responses(), Messages())}
