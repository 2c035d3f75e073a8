-- The password guards nothing: only the test's own network namespace reaches the server.
CREATE DATABASE keystone CHARACTER SET utf8;
CREATE DATABASE placement CHARACTER SET utf8;
CREATE DATABASE glance CHARACTER SET utf8;
CREATE DATABASE neutron CHARACTER SET utf8;
CREATE DATABASE cinder CHARACTER SET utf8;
CREATE DATABASE nova CHARACTER SET utf8;
CREATE DATABASE nova_api CHARACTER SET utf8;
CREATE DATABASE nova_cell0 CHARACTER SET utf8;
GRANT ALL ON *.* TO test@'127.0.0.1' IDENTIFIED BY 'test';
