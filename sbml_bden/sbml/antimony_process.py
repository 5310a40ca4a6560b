"""A script that makes one conversion with the Antimony library: `to-sbml FOLDER` or `to-antimony FOLDER`.

It reads the model from standard input, and writes the result or the library's complaint to standard output.
"""

import os
import sys

REFUSED = 3  # the exit code when the output is a complaint


def main(direction: str, folder: str) -> int:
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever the library prints stays out of the answer

    import antimony

    load, write = {
        "to-sbml": (antimony.loadAntimonyString, antimony.getSBMLString),
        "to-antimony": (antimony.loadSBMLString, antimony.getAntimonyString),
    }[direction]
    os.chdir(folder)  # the library looks for imports here before any folder that it is given
    text = write(antimony.getMainModuleName()) if load(sys.stdin.buffer.read()) >= 0 else None
    with answer:
        answer.write((text or antimony.getLastError()).encode())
    return 0 if text else REFUSED


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
