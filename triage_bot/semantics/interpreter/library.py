"""Names of the library functions that LLVM knows. A pass may fold, replace or drop their calls."""

import regex

_MATH = (
    "a?(cos|sin|tan)h?|atan2|cabs|cbrt|ceil|copysign|erf|exp(10|2|m1)?|fabs|fdim|floor|fma[x]?|fmin"
    "|fm(ax|in)imum(_num)?|fmod|frexp|hypot|i?logb|ldexp|log(10|1p|2)?|modf|nan|nearbyint|pow"
    "|next(after|toward)|remainder|remquo|l?l?rint|l?l?round(even)?|scalbl?n|sincos|sqrt|tgamma|trunc"
)
_OTHERS = (
    "_.*|(str|stp|mem|wcs|vec_)[a-z_0-9]+|v?(f|s|sn)?i?(printf|scanf)|f?(get|put)[cs](_unlocked)?"
    "|(get|put)char(_unlocked)?|f(read|write)(_unlocked)?|(m|c|re|p?v|aligned_)alloc(f|array)?"
    "|posix_memalign|free|b(cmp|copy|zero)|l?l?abs|f(f|l)sl?l?|ato(f|i|ll?)|is(ascii|digit)|toascii"
    "|(hton|ntoh)[ls]|abort|(at)?exit|exec[lv]p?[eP]?|fork|f(d?open|close|eof|error|flush|ileno)(64)?"
    "|f(seek|tell)o?(64)?|f[gs]etpos|f(un|try)?lockfile|[fl]?stat(vfs)?(64)?|open(64|dir)?|closedir"
    "|p?(read|write)|p(open|close|error)|access|ch(mod|own)|lchown|clearerr|ctermid|qsort|readlink"
    "|get(env|itimer|login_r|pwnam|timeofday)|mk(dir|time)|realpath|remove|rename|rewind|rmdir|times"
    "|set(v?buf|itimer)|system|tmpfile(64)?|uname|ungetc|unlink|unsetenv|utimes?|dunder_.*"
)
# A leading underscore is reserved for the implementation, but most mangled names are the user's:
# of those, only operator new and delete (_Znwm, _ZdlPv, ??2@YAPEAX_K@Z) count.
_NAME = regex.compile(rf"(?!_Z[^nd])(({_MATH})[fl]?|{_OTHERS}|\?\?.*|(objc|swift|omp)_.*)")


def is_library_function(name: str) -> bool:
    return bool(_NAME.fullmatch(name))
