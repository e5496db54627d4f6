"""The project's version, which is also the wheel's."""

VERSION = "0.1.0"
