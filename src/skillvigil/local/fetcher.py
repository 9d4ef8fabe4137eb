"""The child process that turns a model's name into a GGUF file on disk."""

from skillvigil.errors import UsageError
from skillvigil.local import weights
from skillvigil.local.lifeline import Lifeline


def main() -> None:
    parent = Lifeline()
    try:
        path = weights.find(parent.order["source"])
    except UsageError as error:
        parent.answer(usage=str(error))
    except Exception as error:  # the hub's client, the disk and the files each fail in many ways
        parent.answer(failure=" ".join(str(error).split())[:400] or type(error).__name__)
    else:
        parent.answer(path=str(path))


if __name__ == "__main__":
    main()
