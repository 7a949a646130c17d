"""Short ways to write a test program and to read its report."""

from inference import check, infer

V, M = "tensor<?xf32>", "tensor<?x?xf32>"
B, B2 = "memref<?xf32>", "memref<?x?xf32>"
_CONSTANTS = " ".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 3, 4, 8))


def function(arguments, body, after=""):
    """`body` starts on line 2, and has %c0 to %c4, %c8 and the float %zero at hand."""
    head = f"func.func @f({arguments}) {{ {_CONSTANTS} %zero = arith.constant 0.0 : f32"
    return f"{head}\n{body.strip()}\nreturn\n}}\n{after}"


def inferred(arguments, body, after="", **options):
    return infer(function(arguments, body, after), **options)["f"]


def checked(arguments, body, after="", **options):
    return check(function(arguments, body, after), **options)["f"]


def named(report, name="%r"):
    (found,) = [value for value in (*report.values, *report.scalars) if value.name == name]
    return found


def verdicts(report):
    """Made-up operations only stand in for unknown values here, so theirs are left out."""
    return [access.holds for access in report.accesses if not access.op.startswith("my.")]


def texts(items):
    return [str(item) for item in items]
