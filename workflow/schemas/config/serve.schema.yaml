description: How `fluidlean serve` offers the dataset.
type: object
additionalProperties: false
default: {}
properties:
  search_cutoff:
    description: >-
      The last day whose documents the agent's web_search and web_fetch may return, as YYYY-MM-DD.
      Choose a day before the proofs became public. With null the agent has no web tools.
    type: [string, "null"]
    format: date
    default: null
  environment:
    description: For --hosted, the environment on the OpenReward platform, as owner/name.
    type: [string, "null"]
    pattern: "^[^/\\s]+/[^/\\s]+$"
    default: null
  image:
    description: >-
      For --hosted, the registry reference under which you push the dataset's image.
      {corpus} stands for the task's corpus, since a blueprint dataset has an image for each.
    type: [string, "null"]
    minLength: 1
    default: null
  cpus:
    description: The CPUs of each hosted sandbox, and the threads of Lean in a local one.
    type: integer
    minimum: 1
    default: 4
  memory_gb:
    description: >-
      The memory of each hosted sandbox, and the cap on each process in a local one.
      The platform offers only some pairs of cpus and memory_gb.
    type: integer
    minimum: 1
    default: 16
  processes:
    description: The cap on the processes and threads of a command in a local sandbox.
    type: integer
    minimum: 16
    default: 1024
  disk_gb:
    description: The cap on what an episode adds to its workspace and its /tmp in a local sandbox.
    type: number
    exclusiveMinimum: 0
    default: 16
