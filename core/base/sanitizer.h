/* Whether this is a build with AddressSanitizer, which gcc and clang say in different ways. */
#ifndef CORE_BASE_SANITIZER_H
#define CORE_BASE_SANITIZER_H

#if defined(__SANITIZE_ADDRESS__)
#define HAS_ADDRESS_SANITIZER 1
#elif defined(__has_feature)
#define HAS_ADDRESS_SANITIZER __has_feature(address_sanitizer)
#else
#define HAS_ADDRESS_SANITIZER 0
#endif

#endif
