find_package(OpenSSL 1.1.1 REQUIRED)

gpud_add_folder(gpud_transport USES gpud_os gpud_wire PRIVATELY OpenSSL::SSL)
gpud_keep_small(gpud_transport COLD EXCEPT exchange.cpp stream.cpp)
