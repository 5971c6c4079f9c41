description: The Parquet tables and the Harbor tasks.
type: object
additionalProperties: false
default: {}
properties:
  formats:
    description: >-
      What `fluidlean build exports` writes. Harbor tasks need the image, and so build it. Only `proofs`
      holds original proofs, those of the train cards.
    type: array
    items: {enum: [parquet, harbor, proofs]}
    minItems: 1
    uniqueItems: true
    default: [parquet, harbor]
  title:
    description: The dataset's title on its card.
    type: string
    minLength: 1
    default: FluidLean proof tasks
  license:
    description: >-
      The corpus's licence as an SPDX identifier, such as Apache-2.0. Its licence and notice files are
      copied whether or not this is set.
    type: [string, "null"]
    pattern: "^[A-Za-z0-9][A-Za-z0-9.+-]*$"
    default: null
  credit:
    description: Who made the corpus, and how to cite it. Plain text.
    type: string
    default: ""
  agent_timeout:
    description: Seconds that Harbor gives an agent for one task.
    type: number
    exclusiveMinimum: 0
    default: 14400
