/* Assertions that stay on. They guard against our own mistakes, never against bad input. */
#ifndef CORE_BASE_REQUIRE_H
#define CORE_BASE_REQUIRE_H

#define REQUIRE(condition) ((condition) ? (void)0 : require_failed(#condition, __FILE__, __LINE__))
#define UNREACHABLE() require_failed("unreachable code", __FILE__, __LINE__)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

_Noreturn void require_failed(const char *condition, const char *file, int line);

#endif
