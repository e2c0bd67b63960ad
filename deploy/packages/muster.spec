# The files are ready, so rpmbuild is to change none. gzip is a payload that every release of rpm reads.
%global __os_install_post %{nil}
%global _build_id_links none
%global debug_package %{nil}
%global _binary_payload w6.gzdio
%global _binary_filedigest_algorithm 8

Name: muster
Version: @VERSION@
Release: 1
Summary: Checks that a training job will run at full speed on a GPU cluster
License: MIT, and those of the bundled libraries
# The bundled libraries are not for other packages, and NVIDIA's are opened only where they are.
AutoReqProv: no
Requires: glibc >= @GLIBC@
Suggests: libibverbs

%description
Muster loads a cluster's GPUs and links, reads its software, and gives one
verdict. When a job would not run well, it names the node, the part, the
evidence and the fix.

%install
cp -al "%{tree}/." "%{buildroot}"

%post -f "%{scripts}/after_install.sh"

%preun -f "%{scripts}/before_removal.sh"

%files
%defattr(-, root, root, -)
%dir /etc/muster
%config(noreplace) /etc/muster/muster.yaml
/usr/bin/muster
/usr/lib/muster*
/usr/lib/systemd/system/muster-*
/usr/lib/sysusers.d/muster.conf
/usr/libexec/muster
/usr/share/bash-completion/completions/muster
/usr/share/muster
/usr/share/zsh/site-functions/_muster
/usr/share/doc/muster
/usr/share/man/man1/muster.1.gz
