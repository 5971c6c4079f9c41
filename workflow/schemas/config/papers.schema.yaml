description: PDFs whose text goes into the image, as /papers/<name>.txt.
type: array
default: []
items:
  type: object
  additionalProperties: false
  required: [url]
  properties:
    url:
      description: An http(s) URL, or a path, which is relative to the config file.
      type: string
      minLength: 1
    sha256:
      description: The PDF's SHA-256, all 64 digits. Without one, that of the first download is recorded and then enforced.
      type: string
      pattern: "^[0-9a-fA-F]{64}$"
    name:
      description: The name of the text file, in letters, digits, dots, hyphens and underscores. By default, the PDF's name.
      type: string
      pattern: "^[A-Za-z0-9][A-Za-z0-9._-]*$"
