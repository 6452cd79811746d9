# LLM providers and local inference: keys, quota, models, context and GPUs.
- fact: api_key_rejected
  cause: upstream.auth
  weight: 90
  extract: host
  match:
    - '\b(?:(?:invalid|incorrect)[ _](?:x-)?api[ _-]?key|api key (?:is )?(?:not valid|invalid|expired)|invalid subscription key|invalid proxy server token)'
    - '\b(?:does not|don''t) have access to (?:the )?model'
  says: ['{host} rejects the API key', 'The provider rejects the API key']
  examples:
    - 'api error 401: {"error":{"message":"Incorrect API key provided","type":"authentication_error"}}'
    - 'PermissionDeniedError: 403 Project proj_demo does not have access to model chat-large'

- fact: api_key_missing
  cause: config.invalid
  weight: 89
  match: '\b(?:missing credentials|unable to locate credentials|could not resolve authentication method|api[ _]key\b.* must be set|api[ _]key is required|no api key (?:found|provided)|llm provider not provided)'
  says: 'No API key or provider is configured'
  advice: "Set it in the service's own environment, which is not your shell's: `systemctl show -p Environment -p EnvironmentFiles UNIT`."
  examples: ['openai.OpenAIError: Missing credentials. Please pass an `api_key`']

- fact: credit_exhausted
  cause: upstream.rate_limited
  weight: 91
  match: '\b(?:exceeded your current quota|insufficient[ _](?:quota|balance|credits)|credit balance is too low|requires more credits|budget has been exceeded|resource(?: has been |_)exhausted|402 payment required|no deployments available)'
  says: 'The quota or credit at the provider is used up'
  advice: "Waiting helps only if the quota resets. Check the balance and limits on the provider's billing page."
  examples:
    - "Error code: 402 - {'error': {'message': 'Insufficient Balance', 'type': 'unknown_error'}}"

- fact: provider_overloaded
  cause: upstream.down
  weight: 85
  match: '\b(?:overloaded_?error|(?:model|engine|server) is (?:currently )?overloaded)'
  says: 'The LLM provider is overloaded'
  examples: ['{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}']

- fact: unknown_model
  cause: config.invalid
  weight: 86
  match:
    - '\bmodel [`"'']?(?P<model>[\w./:-]+)[`"'']? (?:does not exist|not found)'
    - '\b(?:model_not_found|is not found for api version|no endpoints found for|deployment for this resource does not exist|model identifier is invalid|invalid model name)'
  says: ['The provider has no model named {model}', 'The provider does not know the configured model']
  advice: "Compare the configured name with the provider's list of models."
  examples:
    - {line: 'Error code: 404 - The model `chat-lrage` does not exist or you do not have access to it.', model: chat-lrage}
    - 'Invalid model name passed in model=foo.'

# Too long an input is neither a broken config nor an outage, so it names no cause; it gives a hint.
- fact: context_too_long
  match: '\b(?:maximum context length|context_length_exceeded|prompt is too long|exceeds the (?:available context size|maximum number of tokens)|contextwindowexceeded)'
  examples: ["This model's maximum context length is 128000 tokens."]

- fact: gpu_out_of_memory
  cause: process.oom
  weight: 94
  match:
    - '\b(?:cuda(?: error:|malloc failed:)?|hip|mps backend) out of memory|\bunable to allocate (?:cuda|rocm|vulkan)|\boom when allocating tensor'
    - '\b(?:requires more system memory|no available memory for the cache blocks)'
  says: 'The model does not fit in GPU or system memory'
  advice:
    - 'See what else holds GPU memory: `nvidia-smi` or `rocm-smi`.'
    - 'Use a smaller or more quantised model, a shorter context, a smaller batch or fewer GPU layers.'
  examples:
    - 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 150.00 MiB.'
    - 'model requires more system memory (18.2 GiB) than is available (8.0 GiB)'

- fact: gpu_stack_mismatch
  cause: host.missing_dependency
  weight: 88
  match: '\b(?:found no nvidia driver|nvidia driver on your system is too old|no kernel image is available|not compiled with cuda|driver version is insufficient|driver/library version mismatch|unknown model architecture)'
  says: 'The GPU driver or inference library is missing, or too old for this build or model'
  advice: 'Compare `nvidia-smi` with the version that the program was built for. After a driver upgrade, reboot.'
  examples: ['RuntimeError: Found no NVIDIA driver on your system.']

# An HTTP 400 with one of these texts still passes `health_llm`: a reasoning model spent the tokens, so it works.
- llm_check: tokens-spent
  works: [output limit was reached]
