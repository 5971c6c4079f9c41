from fluidlean.protocols.leaks.quotes import quoting_comments as quoting_comments
