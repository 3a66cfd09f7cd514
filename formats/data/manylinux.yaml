# What each manylinux tag lets a package expect of the user's machine. The limits are those of auditwheel's
# policy. A numeric key is the N of the first manylinux_2_N that allows the items under it. The key 0 stands
# for every tag, and `never` for none.

libraries:
  0: [libc.so.6, libm.so.6, libdl.so.2, librt.so.1, libpthread.so.0, libutil.so.1, libnsl.so.1, libanl.so.1,
      libresolv.so.2, libgcc_s.so.1, libstdc++.so.6, libatomic.so.1, libz.so.1, libGL.so.1, libX11.so.6,
      libXext.so.6, libXrender.so.1, libICE.so.6, libSM.so.6, libglib-2.0.so.0, libgobject-2.0.so.0,
      libgthread-2.0.so.0]
  12: [libexpat.so.1]
  24: [libmvec.so.1]

# The tags allow these libraries, but bare systems such as debian:slim or ubi-minimal do not have them.
not_on_bare_systems:
  bundled: [libatomic.so.1]
  # Bundling these would do harm. libnsl is tied to the system's glibc. OpenGL, X11 and GLib share their state
  # with the system's drivers and plugins. A Python may have loaded its own expat, which also needs the
  # system's security fixes.
  left_to_system: [libnsl.so.1, libGL.so.1, libX11.so.6, libXext.so.6, libXrender.so.1, libICE.so.6, libSM.so.6,
                 libglib-2.0.so.0, libgobject-2.0.so.0, libgthread-2.0.so.0, libexpat.so.1]

# Symbols that some systems lack, although they carry no symbol version or an old one. A weak import of one is
# allowed.
symbols:
  - libraries: [libc.so.6, libm.so.6, libpthread.so.0]
    from:
      24: [__cxa_thread_atexit_impl, __issignaling, __issignalingf, __issignalingl,
           pthread_getattr_default_np, pthread_setattr_default_np]
  - libraries: [libz.so.1]
    from:
      34: [uncompress2]
      36: [bi_windup, crc_fold_512to32, crc_fold_copy, crc_fold_init, deflate_medium, fill_window, flush_pending,
           longest_match, slide_hash_sse, static_ltree, x86_check_features, x86_cpu_has_pclmul,
           x86_cpu_has_sse2, x86_cpu_has_sse42]
      37: [crc32_combine_gen, crc32_combine_gen64, crc32_combine_op]
      never: [_dist_code, _length_code, _tr_align, _tr_flush_block, _tr_init, _tr_stored_block, _tr_tally,
              adler32_default, crc32_acle, crc32_le_vgfm_16, crc32_neon, crc32_vpmsum, crc32_z_default,
              deflate_copyright, gzflags, inflate_copyright, inflate_fast, inflate_table, sse2_slide_hash,
              z_errmsg, z_vstring, zcalloc, zcfree]

# For each architecture and tag, the newest symbol version of each series that the tag allows, and any new
# versions that are not numbers. A tag also allows all that earlier tags do. GLIBC_2.N is always allowed from
# manylinux_2_N on, even past the last tag here.
versions:
  x86_64:
    5: [GLIBCXX_3.4.8, CXXABI_1.3.1, GCC_4.2.0]
    12: [GLIBCXX_3.4.13, CXXABI_1.3.3, GCC_4.3.0, ZLIB_1.2.2.4]
    17: [GLIBCXX_3.4.19, CXXABI_1.3.7, CXXABI_TM_1, GCC_4.8.0, ZLIB_1.2.5.2]
    24: [GLIBCXX_3.4.22, CXXABI_1.3.10, CXXABI_FLOAT128, LIBATOMIC_1.2]
    26: []
    27: [GLIBCXX_3.4.24, CXXABI_1.3.11, GCC_7.0.0, ZLIB_1.2.9]
    28: []
    31: [GLIBCXX_3.4.28, CXXABI_1.3.12]
    34: [GLIBCXX_3.4.29, CXXABI_1.3.13]
    35: [GLIBCXX_3.4.30, GCC_12.0.0]
    36: [GLIBC_ABI_DT_RELR]
    37: [ZLIB_1.2.12]
    38: []
    39: [GLIBCXX_3.4.33, CXXABI_1.3.15, GCC_14.0.0]
  aarch64:
    17: [GLIBC_2.18, GLIBCXX_3.4.19, CXXABI_1.3.7, CXXABI_TM_1, GCC_4.7.0, LIBATOMIC_1.0, ZLIB_1.2.5.2]
    24: [GLIBCXX_3.4.22, CXXABI_1.3.10, LIBATOMIC_1.2]
    26: [GLIBCXX_3.4.24, CXXABI_1.3.11, GCC_7.0.0]
    27: [ZLIB_1.2.9]
    28: []
    31: [GLIBCXX_3.4.28, CXXABI_1.3.12]
    34: [GLIBCXX_3.4.29, CXXABI_1.3.13, GCC_11.0]
    35: [GLIBCXX_3.4.30]
    36: [GLIBC_ABI_DT_RELR]
    37: [ZLIB_1.2.12]
    38: []
    39: [GLIBCXX_3.4.33, CXXABI_1.3.15, GCC_14.0.0]
  i686:
    5: [GLIBCXX_3.4.8, CXXABI_1.3.1, GCC_4.2.0]
    12: [GLIBCXX_3.4.13, CXXABI_1.3.3, GCC_4.5.0, ZLIB_1.2.2.4]
    17: [GLIBCXX_3.4.19, CXXABI_1.3.7, CXXABI_TM_1, GCC_4.8.0, LIBATOMIC_1.0, ZLIB_1.2.5.2]
    24: [GLIBCXX_3.4.22, CXXABI_1.3.10, CXXABI_FLOAT128, LIBATOMIC_1.2]
    26: [GLIBCXX_3.4.24, CXXABI_1.3.11, GCC_7.0.0, ZLIB_1.2.9]
    27: []
    28: []
    31: [GLIBCXX_3.4.28, CXXABI_1.3.12]
    34: [GLIBCXX_3.4.29, CXXABI_1.3.13]
    35: [GLIBCXX_3.4.30, GCC_12.0.0]
    36: [GLIBC_ABI_DT_RELR, ZLIB_1.2.12]
    38: []
    39: [GLIBCXX_3.4.33, CXXABI_1.3.15, GCC_14.0.0]
  armv7l:
    17: [GLIBCXX_3.4.19, CXXABI_1.3.7, CXXABI_TM_1, CXXABI_ARM_1.3.3, GCC_4.7.0, LIBATOMIC_1.0, ZLIB_1.2.5.2]
    24: [GLIBCXX_3.4.22, CXXABI_1.3.10, LIBATOMIC_1.2]
    26: [GLIBCXX_3.4.24, CXXABI_1.3.11, GCC_7.0.0, ZLIB_1.2.9]
    27: []
    28: []
    31: [GLIBCXX_3.4.28, CXXABI_1.3.12]
    34: [GLIBCXX_3.4.29, CXXABI_1.3.13]
    35: [GLIBCXX_3.4.30]
    36: [GLIBC_ABI_DT_RELR]
    37: [ZLIB_1.2.12]
    38: []
    39: [GLIBCXX_3.4.33, CXXABI_1.3.15, GCC_14.0.0]
  ppc64:
    17: [GLIBCXX_3.4.19, CXXABI_1.3.7, CXXABI_TM_1, GCC_4.8.0, LIBATOMIC_1.0, ZLIB_1.2.5.2]
  ppc64le:
    17: [GLIBCXX_3.4.19, GLIBCXX_LDBL_3.4.10, CXXABI_1.3.7, CXXABI_TM_1, CXXABI_LDBL_1.3, GCC_4.7.0, LIBATOMIC_1.0,
         ZLIB_1.2.5.2]
    24: [GLIBCXX_3.4.22, GLIBCXX_LDBL_3.4.21, CXXABI_1.3.10, LIBATOMIC_1.2]
    26: [GLIBCXX_3.4.24, CXXABI_1.3.11, GCC_7.0.0, ZLIB_1.2.9]
    27: []
    28: []
    31: [GLIBCXX_3.4.28, CXXABI_1.3.12]
    34: [GLIBCXX_3.4.29, GLIBCXX_LDBL_3.4.29, GLIBCXX_IEEE128_3.4.29, CXXABI_1.3.13, CXXABI_IEEE128_1.3.13]
    35: [GLIBCXX_3.4.30, GLIBCXX_IEEE128_3.4.30]
    36: [GLIBC_ABI_DT_RELR]
    37: [ZLIB_1.2.12]
    38: []
    39: [GLIBCXX_3.4.33, GLIBCXX_LDBL_3.4.31, GLIBCXX_IEEE128_3.4.31, CXXABI_1.3.15, GCC_14.0.0]
  s390x:
    17: [GLIBCXX_3.4.19, GLIBCXX_LDBL_3.4.10, CXXABI_1.3.7, CXXABI_TM_1, CXXABI_LDBL_1.3, GCC_4.7.0, ZLIB_1.2.5.2]
    24: [GLIBCXX_3.4.22, GLIBCXX_LDBL_3.4.21, CXXABI_1.3.10, LIBATOMIC_1.2]
    26: [GLIBCXX_3.4.24, CXXABI_1.3.11, GCC_7.0.0, ZLIB_1.2.9]
    27: []
    28: []
    31: [GLIBCXX_3.4.28, CXXABI_1.3.12]
    34: [GLIBCXX_3.4.29, GLIBCXX_LDBL_3.4.29, CXXABI_1.3.13]
    35: [GLIBCXX_3.4.30]
    36: [GLIBC_ABI_DT_RELR]
    37: [ZLIB_1.2.12]
    38: []
    39: [GLIBCXX_3.4.33, GLIBCXX_LDBL_3.4.31, CXXABI_1.3.15, GCC_14.0.0]
  riscv64:
    31: [GLIBCXX_3.4.28, CXXABI_1.3.12, CXXABI_TM_1, GCC_7.0.0, LIBATOMIC_1.2, ZLIB_1.2.9]
    34: [GLIBCXX_3.4.29, CXXABI_1.3.13]
    35: [GLIBCXX_3.4.30]
    36: []
    37: [ZLIB_1.2.12]
    38: [GLIBC_ABI_DT_RELR]
    39: [GLIBCXX_3.4.33, CXXABI_1.3.15, GCC_14.0.0]
  loongarch64:
    36: [GLIBC_ABI_DT_RELR, GLIBCXX_3.4.30, CXXABI_1.3.13, CXXABI_TM_1, GCC_7.0.0, LIBATOMIC_1.2, ZLIB_1.2.9]
    37: [ZLIB_1.2.12]
    38: []
    39: [GLIBCXX_3.4.32, CXXABI_1.3.15, GCC_14.0.0]
    40: [GLIBCXX_3.4.33]
