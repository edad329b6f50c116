"""The version of this build."""

VERSION = "1.0.0"
