#!/bin/sh
# Greets each enrolled person who arrives. Needs jq.
# A name can be any text: keep "$name" in quotes, and never pass it to eval or sh -c.
recognd watch --json |
  jq --unbuffered --raw-output 'select(.type == "identity" and .verdict == "known" and (.repeat | not)) | .name' |
  while IFS= read -r name; do
    printf 'Welcome home, %s\n' "$name"
  done
